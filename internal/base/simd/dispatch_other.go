//go:build !amd64 || purego

package simd

func selectRangeWide[T Element]([]uint32, []T, T, T, uint32) (found, done int) { return 0, 0 }

func skipToPair(_, _ []byte, _, _ byte) (at int, found bool) { return 0, false }

func chainWide([]Miniblock, []byte) int { return 0 }

func decodeWide([]int64, []Miniblock, []byte) int { return 0 }

func widenWide[T Narrow]([]int64, []T, int64) (done int) { return 0 }
