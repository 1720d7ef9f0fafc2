// Package release says which version of Winnow is running.
package release

import (
	"runtime/debug"
	"strings"
	"sync"
)

// Version returns the module's version, as in v1.2.0. A build that has none gives v0.0.0-devel.
var Version = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "v0.0.0-devel"
})

// Commit returns the commit of the checkout that was built, or nothing if Go did not record it.
// It does not for `go install MODULE@VERSION`, where the version is a tag or ends in the commit.
func Commit() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return ""
}
