package main

import (
	"regexp"
	"strings"
)

// withPortOrKeys matches a URL that must be refused whole. Its second half would be taken for a folder, and be quoted.
var withPortOrKeys = regexp.MustCompile(`^s3://[^/:]+:(\d+(/[^:]*)?|[^/.:][^:]*@[^:]*)$`)

// rejoinURLs mends each s3:// in a list of paths that has been split at its colons.
func rejoinURLs(parts []string) (paths []string) {
	for _, part := range parts {
		if last := len(paths) - 1; last >= 0 && (paths[last] == "s3" && strings.HasPrefix(part, "//") || withPortOrKeys.MatchString(paths[last]+":"+part)) {
			paths[last] += ":" + part
		} else {
			paths = append(paths, part)
		}
	}
	return paths
}
