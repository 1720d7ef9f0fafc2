package iceberg

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// An error of a function that reads has a SQLSTATE if the bytes may be valid and cannot be used. Any other means that they are not valid.

const (
	// MaxFormatVersion is the latest that can be read.
	MaxFormatVersion = 3
	// MaxMetadataBytes bounds a metadata file, once it is unpacked.
	MaxMetadataBytes = 512 << 20
	// maxDepth is how deeply the types of a schema may be nested.
	maxDepth = 100

	nameMappingProperty = "schema.name-mapping.default"
	encryptionProperty  = "encryption.key-id"
)

// ParseMetadata reads a metadata file, which may be compressed, and gives one of format 1 the lists that later ones have.
// It keeps no snapshot but the current one. reserve is told of the memory that it takes meanwhile.
func ParseMetadata(data []byte, reserve func(bytes int64) error) (*Metadata, error) {
	data, err := unpacked(data, reserve)
	if err != nil {
		return nil, err
	}
	var m Metadata
	// A later format may not fit the struct, which is filled in as far as it can be.
	switch err := json.Unmarshal(data, &m); {
	case m.FormatVersion > MaxFormatVersion:
		return nil, pgerr.Unsupported("Iceberg format %d", m.FormatVersion)
	case err != nil:
		return nil, err
	case m.FormatVersion < 1:
		return nil, errors.New("it has no format version")
	}
	m.upgrade()
	if err := cmp.Or(m.checkSchemas(), m.keepCurrentSnapshot()); err != nil {
		return nil, err
	}
	if s := m.Current(); m.Properties[encryptionProperty] != "" || s != nil && len(s.KeyID) > 0 && string(s.KeyID) != "null" {
		return nil, errEncrypted
	}
	return &m, nil
}

var errEncrypted = pgerr.Unsupported("an encrypted Iceberg table")

func unpacked(data []byte, reserve func(bytes int64) error) ([]byte, error) {
	// The text, the room that it grows in and the structs take about this many times its size.
	const expansion, step = 4, 1 << 20
	if !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return data, reserve(expansion * int64(len(data)))
	}
	packed, err := gzip.NewReader(bytes.NewReader(data))
	var plain bytes.Buffer
	for err == nil {
		if plain.Len() > MaxMetadataBytes {
			return nil, pgerr.New(pgerr.ProgramLimitExceeded, "the metadata of an Iceberg table can take at most %d MB", MaxMetadataBytes>>20)
		}
		var read int64
		if read, err = io.CopyN(&plain, packed, step); read > 0 {
			err = cmp.Or(reserve(expansion*read), err)
		}
	}
	if errors.Is(err, io.EOF) && plain.Len() > 0 {
		return plain.Bytes(), nil
	}
	return nil, err
}

func (m *Metadata) upgrade() {
	if len(m.Schemas) == 0 && m.OnlySchema != nil {
		m.Schemas, m.CurrentSchemaID = []Schema{*m.OnlySchema}, m.OnlySchema.ID
	}
	if len(m.PartitionSpecs) == 0 {
		m.PartitionSpecs = []PartitionSpec{{ID: m.DefaultSpecID, Fields: m.OnlySpec}}
	}
	for _, spec := range m.PartitionSpecs {
		for i := range spec.Fields {
			spec.Fields[i].ID = cmp.Or(spec.Fields[i].ID, FirstPartitionFieldID+int32(i))
		}
	}
	// The current schema comes first, and then the others from the latest.
	slices.SortStableFunc(m.Schemas, func(a, b Schema) int {
		if aIs, bIs := a.ID == m.CurrentSchemaID, b.ID == m.CurrentSchemaID; aIs && !bIs {
			return -1
		} else if bIs && !aIs {
			return 1
		}
		return cmp.Compare(b.ID, a.ID)
	})
}

func (m *Metadata) checkSchemas() error {
	if len(m.Schemas) == 0 || m.Schemas[0].ID != m.CurrentSchemaID {
		return errors.New("it lacks its current schema")
	}
	for _, s := range m.Schemas {
		if err := checkFields(s.Fields, map[int32]bool{}, 0); err != nil {
			return err
		}
	}
	return nil
}

func checkFields(fields []Field, ids map[int32]bool, depth int) error {
	if depth > maxDepth {
		return pgerr.Unsupported("an Iceberg schema that is nested more than %d levels deep", maxDepth)
	}
	names := make(map[string]bool, len(fields))
	for _, f := range fields {
		if ids[f.ID] || names[f.Name] || f.ID < 0 || strings.ContainsRune(f.Name, 0) {
			return fmt.Errorf("field %q has an id or a name that is repeated or invalid", f.Name)
		}
		ids[f.ID], names[f.Name] = true, true
		if err := checkFields(f.Type.Fields, ids, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (m *Metadata) keepCurrentSnapshot() error {
	const none = -1
	if main, ok := m.Refs["main"]; ok && m.CurrentSnapshotID == nil {
		m.CurrentSnapshotID = &main.SnapshotID
	}
	all := m.Snapshots
	m.Snapshots, m.SnapshotLog, m.Statistics = nil, nil, nil
	if m.CurrentSnapshotID == nil || *m.CurrentSnapshotID == none {
		return nil
	}
	i := slices.IndexFunc(all, func(s Snapshot) bool { return s.ID == *m.CurrentSnapshotID })
	if i < 0 || all[i].ManifestList == "" && all[i].Manifests == nil {
		return errors.New("it lacks its current snapshot")
	}
	m.Snapshots = []Snapshot{all[i]}
	return nil
}

// The methods below are for metadata that ParseMetadata has read.

// Current returns the current snapshot, or nil if there has been none.
func (m *Metadata) Current() *Snapshot {
	if len(m.Snapshots) == 0 {
		return nil
	}
	return &m.Snapshots[0]
}

// Columns returns those of the current schema.
func (m *Metadata) Columns() []Field { return m.Schemas[0].Fields }

// Column returns the column that has a name now, or else the one that had it last, by its present name. It tries names that differ
// in case alone only after that. The column is nil if there is none, or it has been dropped.
func (m *Metadata) Column(name string) *Field {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		named := func(f Field) bool { return same(f.Name, name) }
		for _, s := range m.Schemas {
			i := slices.IndexFunc(s.Fields, named)
			if i < 0 {
				continue
			}
			now := slices.IndexFunc(m.Columns(), func(f Field) bool { return f.ID == s.Fields[i].ID })
			if now < 0 || slices.ContainsFunc(s.Fields[i+1:], named) {
				return nil
			}
			return &m.Columns()[now]
		}
	}
	return nil
}

// PathTo returns a field after the structs that it lies in, as the latest schema with it has them, or nil if there is none.
func (m *Metadata) PathTo(id int32) []Field {
	for _, s := range m.Schemas {
		if path := pathAmong(s.Fields, id); path != nil {
			return path
		}
	}
	return nil
}

func pathAmong(fields []Field, id int32) []Field {
	for _, f := range fields {
		if f.ID == id {
			return []Field{f}
		}
		if f.Type.Kind == Struct {
			if rest := pathAmong(f.Type.Fields, id); rest != nil {
				return append([]Field{f}, rest...)
			}
		}
	}
	return nil
}

// HasChangedHash reports a field that has been promoted from a date, and whose values so belong in other buckets than they did.
func (m *Metadata) HasChangedHash(id int32) bool {
	isDate := func(s Schema) bool { return Type{Kind: Struct, Fields: s.Fields}.Within(id).Kind == Date }
	return !isDate(m.Schemas[0]) && slices.ContainsFunc(m.Schemas, isDate)
}

// Within returns the type of a field that lies in a struct, or in the structs of that. It is zero if there is none.
func (t Type) Within(id int32) Type {
	if path := pathAmong(t.Fields, id); path != nil {
		return path[len(path)-1].Type
	}
	return Type{}
}

// Spec returns the partition spec with an id, or nil.
func (m *Metadata) Spec(id int) *PartitionSpec {
	if i := slices.IndexFunc(m.PartitionSpecs, func(s PartitionSpec) bool { return s.ID == id }); i >= 0 {
		return &m.PartitionSpecs[i]
	}
	return nil
}

// Divides reports whether the spec makes more than one partition.
func (s *PartitionSpec) Divides() bool {
	return slices.ContainsFunc(s.Fields, func(f PartitionField) bool { return f.Transform != Void })
}

// NameMapping has the names of fields in the files that have no ids.
type NameMapping map[int32][]string

type mappedField struct {
	ID     *int32        `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields"`
}

// NameMapping returns nil if the table has none.
func (m *Metadata) NameMapping() (NameMapping, error) {
	text, found := m.Properties[nameMappingProperty]
	if !found {
		return nil, nil
	}
	var pending []mappedField
	if err := json.Unmarshal([]byte(text), &pending); err != nil {
		return nil, fmt.Errorf("its name mapping cannot be read: %w", err)
	}
	mapping := NameMapping{}
	for ; len(pending) > 0; pending = append(pending[1:], pending[0].Fields...) {
		if f := pending[0]; f.ID != nil {
			mapping[*f.ID] = f.Names
		}
	}
	return mapping, nil
}
