package iceberg

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"

	icebergo "github.com/apache/iceberg-go"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Layout is one of Winnow's tables as it is published. Its columns keep their field ids.
type Layout struct {
	Schema Schema
	Spec   PartitionSpec
	// Forms has one for each column.
	Forms []Form
	// LastColumnID is the highest field id that the table has had.
	LastColumnID int32

	keys []partitionKey
}

// partitionKey is a field of the spec.
type partitionKey struct {
	Form
	// at is its place among the values of a partition.
	at int
}

var avroName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// NewLayout lays out a table. keyColumns has, for each of its partition expressions, the position of the column that it is, or -1.
// Only those become partition fields: by the others a reader prunes through the files' bounds.
func NewLayout(table *schema.Table, keyColumns []int) (*Layout, error) {
	l := &Layout{Spec: PartitionSpec{Fields: []PartitionField{}}, LastColumnID: int32(table.LastField)}
	for _, column := range table.Columns {
		form := FormOf(column.Type)
		field := Field{ID: int32(column.Field), Name: column.Name, Required: column.NotNull, Type: form.Type, Doc: column.Comment}
		if column.Type.IsArray() {
			field.Type = ListOf(columnstore.ElementField(field.ID), form.Type)
			l.LastColumnID = columnstore.ElementField(int32(table.LastField))
		}
		l.Schema.Fields, l.Forms = append(l.Schema.Fields, field), append(l.Forms, form)
	}
	for at, position := range keyColumns {
		if position < 0 || table.Columns[position].Type.IsArray() || !l.Forms[position].partitions() || slices.Index(keyColumns, position) < at {
			continue
		}
		source := l.Schema.Fields[position]
		l.keys = append(l.keys, partitionKey{l.Forms[position], at})
		l.Spec.Fields = append(l.Spec.Fields, PartitionField{
			SourceID: source.ID, ID: FirstPartitionFieldID + int32(len(l.Spec.Fields)), Name: partitionName(table, source), Transform: Identity,
		})
	}
	// A reader may remember a schema by its id, so another schema must have another.
	described, err := json.Marshal(l.Schema)
	l.Schema.ID = int(crc32.ChecksumIEEE(described) >> 1)
	return l, err
}

// partitionName returns the column's own name if Avro allows that, and otherwise one that no column has.
func partitionName(table *schema.Table, source Field) string {
	if avroName.MatchString(source.Name) {
		return source.Name
	}
	for name := fmt.Sprint("column_", source.ID); ; name += "_" {
		if _, taken := table.Position(name); !taken {
			return name
		}
	}
}

// inLibrary returns the schema and the spec as the library has them.
func (l *Layout) inLibrary() (*icebergo.Schema, icebergo.PartitionSpec, error) {
	var both struct {
		Schema *icebergo.Schema
		Spec   icebergo.PartitionSpec
	}
	text, err := json.Marshal(struct {
		Schema Schema
		Spec   PartitionSpec
	}{l.Schema, l.Spec})
	if err == nil {
		err = json.Unmarshal(text, &both)
	}
	return both.Schema, both.Spec, err
}

func (k partitionKey) single(value types.Value) ([]byte, error) {
	data, fits := k.Append([]byte{}, value)
	if !fits {
		return nil, fmt.Errorf("a partition has the value %s, which Iceberg cannot hold", types.Format(nil, k.own, value))
	}
	return data, nil
}
