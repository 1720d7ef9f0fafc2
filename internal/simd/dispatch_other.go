//go:build !amd64 || purego

package simd

func selectRangeWide[T Element]([]uint32, []T, T, T, uint32) (found, done int) { return 0, 0 }
