package simd

// The kinds of element in a Snappy block, from the low bits of its tag.
const (
	snappyLiteral = iota
	snappyCopy1
	snappyCopy2
	snappyCopy4
)

// shortLiteral is the longest literal whose length is in its tag.
const shortLiteral = 60

// DecodeSnappy reports whether src, the elements that follow a block's length, fill dst exactly.
func DecodeSnappy(dst, src []byte) bool {
	written, read, ok := 0, 0, true
	for ok && read < len(src) {
		written, read = snappyWide(dst, src, written, read)
		written, read, ok = snappyElement(dst, src, written, read)
	}
	return ok && written == len(dst)
}

// snappyElement decodes the one at src[read].
func snappyElement(dst, src []byte, written, read int) (newWritten, newRead int, ok bool) {
	kind, high := src[read]&3, int64(src[read]>>2)
	size := [...]int{int(max(0, high+1-shortLiteral)), 1, 2, 4}[kind]
	if read++; size > len(src)-read {
		return 0, 0, false
	}
	var number int64
	for i, b := range src[read:][:size] {
		number |= int64(b) << (8 * i)
	}
	read += size
	length := high + 1
	switch {
	case kind == snappyLiteral && size > 0:
		length = number + 1
	case kind == snappyCopy1:
		length, number = high&7+4, number|high>>3<<8
	}
	switch {
	case length > int64(len(dst)-written):
		return 0, 0, false
	case kind == snappyLiteral:
		n := copy(dst[written:][:length], src[read:])
		return written + n, read + n, n == int(length)
	case number == 0 || number > int64(written):
		return 0, 0, false
	}
	// A copy may be longer than its offset, and then repeats itself.
	out, from := dst[written:][:length], dst[written-int(number):]
	for i := range out {
		out[i] = from[i]
	}
	return written + len(out), read, true
}
