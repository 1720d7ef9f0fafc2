package main

import "strings"

// rejoinURLs mends each s3:// in a list of paths that has been split at its colons.
func rejoinURLs(parts []string) (paths []string) {
	for _, part := range parts {
		if last := len(paths) - 1; last >= 0 && paths[last] == "s3" && strings.HasPrefix(part, "//") {
			paths[last] += ":" + part
		} else {
			paths = append(paths, part)
		}
	}
	return paths
}
