//go:build !linux

package memory

func mayMapAhead() bool { return false }

func adviseHugePages([]byte) {}
