// Package meta reads and writes Parquet's Thrift metadata.
//
// It declares the structs of parquet.thrift whose versions in parquet-go cannot tell an absent field
// from a zero, or lack the NaN counts and exactness flags. Fields that Winnow has no use for are left
// out, and skipped when read. Decoded strings and byte slices point into the input.
package meta

import (
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// File is the footer, FileMetaData.
type File struct {
	Version      int32         `thrift:"1,required"`
	Schema       []Element     `thrift:"2,required"`
	Rows         int64         `thrift:"3,required"`
	RowGroups    []RowGroup    `thrift:"4,required"`
	KeyValues    []KeyValue    `thrift:"5,optional"`
	CreatedBy    string        `thrift:"6,optional"`
	ColumnOrders []ColumnOrder `thrift:"7,optional"`
}

// Element is SchemaElement. An annotation that is newer than this code is Valid, and has no Value.
type Element struct {
	Type           thrift.Null[format.Type]                `thrift:"1,optional"`
	TypeLength     thrift.Null[int32]                      `thrift:"2,optional"`
	RepetitionType thrift.Null[format.FieldRepetitionType] `thrift:"3,optional"`
	Name           string                                  `thrift:"4,required"`
	NumChildren    thrift.Null[int32]                      `thrift:"5,optional"`
	ConvertedType  thrift.Null[deprecated.ConvertedType]   `thrift:"6,optional"`
	Scale          thrift.Null[int32]                      `thrift:"7,optional"`
	Precision      thrift.Null[int32]                      `thrift:"8,optional"`
	FieldID        int32                                   `thrift:"9,optional"`
	LogicalType    thrift.Null[format.LogicalType]         `thrift:"10,optional"`
}

// KeyValue is a note of the writer's.
type KeyValue struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

// RowGroup lists one chunk for each column.
type RowGroup struct {
	Chunks            []Chunk `thrift:"1,required"`
	UncompressedBytes int64   `thrift:"2,required"`
	Rows              int64   `thrift:"3,required"`
	Offset            int64   `thrift:"5,optional"`
	CompressedBytes   int64   `thrift:"6,optional"`
}

// Chunk is ColumnChunk. An index of length zero is absent.
type Chunk struct {
	Path              string                `thrift:"1,optional"`
	DeprecatedOffset  int64                 `thrift:"2,optional,writezero"`
	Column            Column                `thrift:"3,optional"`
	OffsetIndexOffset int64                 `thrift:"4,optional"`
	OffsetIndexLength int32                 `thrift:"5,optional"`
	ColumnIndexOffset int64                 `thrift:"6,optional"`
	ColumnIndexLength int32                 `thrift:"7,optional"`
	Encryption        thrift.Null[struct{}] `thrift:"8,optional"`
}

// Column is ColumnMetaData.
type Column struct {
	Type              format.Type             `thrift:"1,required"`
	Encodings         []format.Encoding       `thrift:"2,required"`
	Path              []string                `thrift:"3,required"`
	Codec             format.CompressionCodec `thrift:"4,required"`
	Values            int64                   `thrift:"5,required"`
	UncompressedBytes int64                   `thrift:"6,required"`
	CompressedBytes   int64                   `thrift:"7,required"`
	KeyValues         []KeyValue              `thrift:"8,optional"`
	DataOffset        int64                   `thrift:"9,required"`
	DictionaryOffset  int64                   `thrift:"11,optional"`
	Statistics        Statistics              `thrift:"12,optional"`
	PageCounts        []PageCount             `thrift:"13,optional"`
	BloomOffset       int64                   `thrift:"14,optional"`
}

// CountPage records one more page.
func (c *Column) CountPage(kind format.PageType, encoding format.Encoding) {
	if !slices.Contains(c.Encodings, encoding) {
		c.Encodings = append(c.Encodings, encoding)
	}
	for i, count := range c.PageCounts {
		if count.Type == kind && count.Encoding == encoding {
			c.PageCounts[i].Count++
			return
		}
	}
	c.PageCounts = append(c.PageCounts, PageCount{kind, encoding, 1})
}

// PageCount is PageEncodingStats.
type PageCount struct {
	Type     format.PageType `thrift:"1,required"`
	Encoding format.Encoding `thrift:"2,required"`
	Count    int32           `thrift:"3,required"`
}

// Statistics summarises a chunk.
type Statistics struct {
	// SignedMax and SignedMin are deprecated: they follow signed order whatever the type.
	SignedMax thrift.Null[[]byte] `thrift:"1,optional"`
	SignedMin thrift.Null[[]byte] `thrift:"2,optional"`
	Nulls     thrift.Null[int64]  `thrift:"3,optional"`
	Max       thrift.Null[[]byte] `thrift:"5,optional"`
	Min       thrift.Null[[]byte] `thrift:"6,optional"`
	MaxExact  thrift.Null[bool]   `thrift:"7,optional"`
	MinExact  thrift.Null[bool]   `thrift:"8,optional"`
	NaNs      thrift.Null[int64]  `thrift:"9,optional"`
}

// ColumnIndex summarises each page of a chunk.
type ColumnIndex struct {
	NullPages []bool               `thrift:"1,required"`
	Mins      [][]byte             `thrift:"2,required"`
	Maxes     [][]byte             `thrift:"3,required"`
	Order     format.BoundaryOrder `thrift:"4,required"`
	Nulls     []int64              `thrift:"5,optional"`
	NaNs      []int64              `thrift:"8,optional"`
}

// OwnBounds is not part of Parquet. It stands in for a chunk's Statistics and the place of its
// ColumnIndex when they follow an order that other readers would mistake for Parquet's.
type OwnBounds struct {
	Statistics        Statistics `thrift:"1,required"`
	ColumnIndexOffset int64      `thrift:"2,optional"`
	ColumnIndexLength int32      `thrift:"3,optional"`
}

// PageHeader precedes each page.
type PageHeader struct {
	Type              format.PageType                          `thrift:"1,required"`
	UncompressedBytes int32                                    `thrift:"2,required"`
	CompressedBytes   int32                                    `thrift:"3,required"`
	CRC               thrift.Null[int32]                       `thrift:"4,optional"`
	Data              thrift.Null[DataPageHeader]              `thrift:"5,optional"`
	Dictionary        thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
	DataV2            thrift.Null[DataPageHeaderV2]            `thrift:"8,optional"`
}

// DataPageHeaderV2 describes a version 2 data page, whose levels are never compressed.
type DataPageHeaderV2 struct {
	Values          int32             `thrift:"1,required"`
	Encoding        format.Encoding   `thrift:"4,required"`
	DefinitionBytes int32             `thrift:"5,required"`
	RepetitionBytes int32             `thrift:"6,required"`
	Compressed      thrift.Null[bool] `thrift:"7,optional"`
}

// Rows returns the rows of a data page of a flat column, and 0 for any other page.
func (h *PageHeader) Rows() int {
	switch h.Type {
	case format.DataPage:
		return int(h.Data.V.Values)
	case format.DataPageV2:
		return int(h.DataV2.V.Values)
	}
	return 0
}

// ColumnOrder is a union. An order that it does not list makes the column's bounds unusable.
type ColumnOrder struct {
	OfType thrift.Null[struct{}] `thrift:"1,optional"`
	// Total is IEEE 754's total order of floats. Its bounds leave NaN out too, unless there is nothing else.
	Total thrift.Null[struct{}] `thrift:"2,optional"`
}

// Orders reports whether bounds follow the order of the column's type.
func (o ColumnOrder) Orders(isFloat bool) bool { return o.OfType.Valid || o.Total.Valid && isFloat }

// BloomHeader precedes a bloom filter. Parquet defines one algorithm and one hash, and no compression.
type BloomHeader struct {
	Bytes       int32       `thrift:"1,required"`
	Algorithm   firstChoice `thrift:"2,required"`
	Hash        firstChoice `thrift:"3,required"`
	Compression firstChoice `thrift:"4,required"`
}

// firstChoice is a union that fails to decode unless it holds its first member.
type firstChoice struct {
	First struct{} `thrift:"1,required"`
}

// DataPageHeader describes a version 1 data page.
type DataPageHeader struct {
	Values             int32           `thrift:"1,required"`
	Encoding           format.Encoding `thrift:"2,required"`
	DefinitionEncoding format.Encoding `thrift:"3,required"`
	RepetitionEncoding format.Encoding `thrift:"4,required"`
}

// Lookup returns the value of a key.
func Lookup(pairs []KeyValue, key string) (string, bool) {
	for _, pair := range pairs {
		if pair.Key == key {
			return pair.Value, true
		}
	}
	return "", false
}
