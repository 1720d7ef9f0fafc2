// Package tests holds the checks that need a whole server, or look at the whole repository.
//
// Many are text files in sql/, which README.md describes. Those in outside/ need other programs,
// and are run by scripts/test-outside.
package tests
