package simd

// Widen sets dst[i] to base + offsets[i].
func Widen[T Narrow](dst []int64, offsets []T, base int64) {
	dst = dst[:len(offsets)]
	done := widenWide(dst, offsets, base)
	widenPlain(dst[done:], offsets[done:], base)
}

func widenPlain[T Narrow](dst []int64, offsets []T, base int64) {
	for i, offset := range offsets {
		dst[i] = base + int64(offset)
	}
}
