//go:build !amd64 || purego

package simd

func selectRangeWide[T Element]([]uint32, []T, T, T, uint32, bool) (found, done int) { return 0, 0 }

func skipToPair(_, _ []byte, _, _ byte) (at int, found bool) { return 0, false }

func chainWide([]Miniblock, []byte) int { return 0 }

func decodeWide([]int64, []Miniblock, []byte) int { return 0 }

func widenWide[T Narrow]([]int64, []T, int64) (done int) { return 0 }

func decodeLowWide([]int32, []Miniblock, []byte, int64) int { return 0 }

func extentWide[W Word](words []W) (least, greatest W, done int) { return words[0], words[0], 0 }

func reduceWide[T Narrow, W Word]([]T, []W, W) (done int) { return 0 }

// HasSnappyKernel reports whether [DecodeSnappy] is faster than the libraries.
func HasSnappyKernel() bool { return false }

func snappyWide(_, _ []byte, written, read int) (newWritten, newRead int) { return written, read }

func readBlocksWide([]Miniblock, []byte, *Blocks) (done int) { return 0 }

func lookUpWide[T Narrow]([]T, []int32, []T) (done int) { return 0 }

func presenceWide([]int32) (seen uint32, done int) { return 0, 0 }
