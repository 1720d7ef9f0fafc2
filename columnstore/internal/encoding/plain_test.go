package encoding

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func TestALongValueIsNotDamage(t *testing.T) {
	const length = vector.MaxValueBytes + 1
	page := make([]byte, lengthBytes+length) // only its start is touched
	binary.LittleEndian.PutUint32(page, length)
	if _, err := decodeByteArrays(page, 1, nil); !pgerr.Is(err, pgerr.ProgramLimitExceeded) {
		t.Errorf("a whole page gave %v", err)
	}
	if _, err := decodeByteArrays(page[:len(page)-1], 1, nil); !errors.Is(err, errLength) {
		t.Errorf("a short page gave %v", err)
	}
}
