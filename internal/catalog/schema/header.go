package schema

import "github.com/winnowdb/winnow/internal/value/types"

// Header is how the definition of each [Member] but a relation begins.
type Header struct {
	OID      types.OID `json:"oid"`
	Database types.OID `json:"database"`
	Schema   string    `json:"schema"`
	Name     string    `json:"name"`
	Comment  string    `json:"comment,omitempty"`
	Ownership
}

// NewHeader returns that of a new member.
func NewHeader(oid types.OID, path Path, ownership Ownership) Header {
	return Header{OID: oid, Database: path.Database, Schema: path.Schema, Name: path.Name, Ownership: ownership}
}

// ID implements Object.
func (h *Header) ID() types.OID { return h.OID }

// Durable implements Object.
func (h *Header) Durable() bool { return true }

func (h *Header) pathIn(space string) Path {
	return Path{Database: h.Database, Schema: h.Schema, Name: h.Name, Space: space}
}

func (h *Header) header() *Header { return h }

// headed is a pointer to a definition that embeds a Header.
type headed[T any] interface {
	*T
	header() *Header
}

func withOwnership[T any, M headed[T]](member M, o Ownership) M {
	changed := M(new(*member))
	changed.header().Ownership = o
	return changed
}

func moved[T any, M headed[T]](member M, namespace, name string) M {
	changed := M(new(*member))
	changed.header().Schema, changed.header().Name = namespace, name
	return changed
}
