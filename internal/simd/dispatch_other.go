//go:build !amd64 || purego

package simd

func selectRangeWide[T Element]([]uint32, []T, T, T, uint32) (found, done int) { return 0, 0 }

func skipToPair(_, _ []byte, _, _ byte) (at int, found bool) { return 0, false }
