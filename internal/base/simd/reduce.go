package simd

// Word is an integer as Parquet stores it.
type Word interface{ int32 | int64 }

// Extent returns the least and the greatest of some words, of which there is at least one.
func Extent[W Word](words []W) (least, greatest W) {
	least, greatest, done := extentWide(words)
	for _, word := range words[done:] {
		least, greatest = min(least, word), max(greatest, word)
	}
	return least, greatest
}

// Reduce reverses Widen: it sets dst[i] to words[i] - base, which must fit.
func Reduce[T Narrow, W Word](dst []T, words []W, base W) {
	dst = dst[:len(words)]
	for i := reduceWide(dst, words, base); i < len(words); i++ {
		dst[i] = T(words[i] - base)
	}
}

// LookUp sets dst[i] to table[codes[i]]. Every code is below used.
func LookUp[T Narrow](dst []T, codes []int32, table *[1 << 16]T, used int) {
	done := lookUpWide(dst[:len(codes)], codes, table[:used])
	dst, codes = dst[done:len(codes)], codes[done:]
	for ; len(codes) >= 4 && len(dst) >= 4; dst, codes = dst[4:], codes[4:] {
		dst[0], dst[1], dst[2], dst[3] = table[uint16(codes[0])], table[uint16(codes[1])], table[uint16(codes[2])], table[uint16(codes[3])]
	}
	for i, code := range codes {
		dst[i] = table[uint16(code)]
	}
}

// Presence returns the bit 1<<code of each code below 32.
func Presence(codes []int32) uint32 {
	seen, done := presenceWide(codes)
	for _, code := range codes[done:] {
		seen |= 1 << uint32(code)
	}
	return seen
}
