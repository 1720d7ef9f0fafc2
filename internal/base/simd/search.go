package simd

import "bytes"

// Index is bytes.Index for long texts. It looks for the needle's first and last bytes together,
// which passes over most of a natural text, where one byte alone would stop every few words.
func Index(text, needle []byte) int {
	from, gap := 0, len(needle)-1
	// Past one false start in 16 bytes, the library's worst case is the better.
	for misses := 0; gap > 0 && from+gap < len(text) && misses*len(needle) <= from+1024 && misses <= from/16+8; misses++ {
		at, found := skipToPair(text[from:], text[from+gap:], needle[0], needle[gap])
		if from += at; !found {
			break
		}
		if bytes.HasPrefix(text[from:], needle) {
			return from
		}
		from++
	}
	if at := bytes.Index(text[from:], needle); at >= 0 {
		return from + at
	}
	return -1
}
