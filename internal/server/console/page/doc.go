// Package page has no Go. It is a module so that it can pin the bundler, and so that Go's tools pass over node_modules.
package page
