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
