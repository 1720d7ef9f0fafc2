package lock

import (
	"encoding/binary"
	"strings"
)

// Advisory is the key of a lock whose meaning its users choose: one int8, or two int4s.
type Advisory struct {
	High, Low uint32
	// Pair tells two int4s from the int8 of the same bits.
	Pair bool
}

var advisoryPrefixes = map[bool]string{false: "advisory 1", true: "advisory 2"}

// In returns the resource that the key stands for in a database.
func (a Advisory) In(database uint32) Resource {
	return Resource{Object: database, Part: string(binary.BigEndian.AppendUint64([]byte(advisoryPrefixes[a.Pair]), uint64(a.High)<<32|uint64(a.Low)))}
}

// Advisory is the inverse of [Advisory.In].
func (r Resource) Advisory() (Advisory, bool) {
	for pair, prefix := range advisoryPrefixes {
		if key, ok := strings.CutPrefix(r.Part, prefix); ok && r.Object != 0 {
			bits := binary.BigEndian.Uint64([]byte(key))
			return Advisory{uint32(bits >> 32), uint32(bits), pair}, true
		}
	}
	return Advisory{}, false
}
