//go:build !purego

package simd

// snappyTag is what the kernel knows of an element from its first byte.
type snappyTag struct {
	// A copy's offset is offset plus the next four bytes under mask. A literal has one that is no less than its length,
	// and one that needs more than this table has none.
	mask           uint32
	offset, length uint16
}

// snappyReach is the most that the kernel writes for an element, or reads after its tag.
const snappyReach = 64

var (
	snappyTags [256]snappyTag
	// repetitions has, for each short offset, the byte that each of a copy's comes from.
	repetitions [16][snappyReach]uint8
)

func init() {
	for tag := range uint16(len(snappyTags)) {
		t, high := &snappyTags[tag], tag>>2
		switch t.length = high + 1; {
		case tag&3 == snappyLiteral && t.length <= shortLiteral:
			t.offset = snappyReach
		case tag&3 == snappyCopy1:
			t.mask, t.offset, t.length = 0xff, high>>3<<8, high&7+4
		case tag&3 == snappyCopy2:
			t.mask = 0xffff
		}
	}
	for offset := 1; offset < len(repetitions); offset++ {
		for i := range snappyReach {
			repetitions[offset][i] = uint8(i % offset)
		}
	}
}

// HasSnappyKernel reports whether [DecodeSnappy] is faster than the libraries.
func HasSnappyKernel() bool { return hasAVX2 }

// snappyWide decodes the usual elements, and leaves at least one.
func snappyWide(dst, src []byte, written, read int) (newWritten, newRead int) {
	if !hasAVX2 || len(dst) < snappyReach || len(src) <= snappyReach {
		return written, read
	}
	return snappyAVX2(dst, src, written, read, len(dst)-snappyReach, len(src)-snappyReach-1)
}
