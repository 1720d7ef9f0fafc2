package iceberg

import (
	"encoding/json"
	"hash/crc32"

	icebergo "github.com/apache/iceberg-go"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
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

// NewLayout lays out a table. Only the given keys can become partition fields: by any others a reader prunes through the files' bounds.
func NewLayout(table *schema.Table, keys []Key) (*Layout, error) {
	l := &Layout{Spec: PartitionSpec{Fields: []PartitionField{}}, LastColumnID: int32(table.LastField)}
	for _, column := range table.Columns {
		form := FormOf(column.Type)
		field := Field{ID: int32(column.Field), Name: column.Name, Required: column.NotNull, Type: form.Type, Doc: column.Comment}
		if column.Type.IsArray() {
			if _, taken := table.Position(column.Name + ".element"); taken {
				return nil, pgerr.New(pgerr.FeatureNotSupported, `column "%s.element" of table "%s" has the name that Iceberg gives the elements of "%[1]s"`, column.Name, table.Name).
					WithHint("Rename one of the two.")
			}
			field.Type = ListOf(columnstore.ElementField(field.ID), form.Type)
			l.LastColumnID = columnstore.ElementField(int32(table.LastField))
		}
		l.Schema.Fields, l.Forms = append(l.Schema.Fields, field), append(l.Forms, form)
	}
	l.partitionBy(table, keys)
	// A reader may remember a schema by its id, so another schema must have another.
	described, err := json.Marshal(l.Schema)
	l.Schema.ID = int(crc32.ChecksumIEEE(described) >> 1)
	return l, err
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
