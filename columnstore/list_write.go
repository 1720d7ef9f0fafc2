package columnstore

import (
	"strconv"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// An array is stored as a list of its elements, in the order in which they print:
//
//	optional group NAME (LIST) { repeated group list { optional TYPE element } }
//
// Parquet's statistics count the elements, so the rows that are NULL are counted in a key of the chunk.
const (
	listName, elementName = "list", "element"
	nullRowsKey           = "winnow.nulls"
)

// The definition levels of a list's entries.
const (
	nullList = iota
	emptyList
	nullElement
	presentElement
)

// stored returns the column whose values go into the pages: that of an array's elements, or else c itself.
func (c Column) stored() Column {
	if c.Type.IsArray() {
		c.Type = c.Type.Element()
	}
	return c
}

// elements returns the column's entries in the schema.
func (c Column) elements() []meta.Element {
	if !c.Type.IsArray() {
		return []meta.Element{c.form().Element(c.Name, c.Field)}
	}
	var elementField int32
	if c.Portable {
		elementField = ElementField(c.Field)
	}
	return []meta.Element{
		{
			Name: c.Name, FieldID: c.Field, RepetitionType: thrift.New(format.Optional), NumChildren: thrift.New[int32](1),
			LogicalType: thrift.New(format.LogicalType{Value: &format.ListType{}}), ConvertedType: thrift.New(deprecated.List),
		},
		{Name: listName, RepetitionType: thrift.New(format.Repeated), NumChildren: thrift.New[int32](1)},
		c.stored().form().Element(elementName, elementField),
	}
}

// flatList is a column of arrays with an entry for each element, and for each row that has none.
type flatList struct {
	elements                 vector.Vector
	repetitions, definitions []uint8
	// cuts holds the first entry of each page, and then the number of entries.
	cuts     []int
	nullRows int64
	shapes   shapeRuns
}

func flatten(arrays *vector.Vector, t types.Type, rowCuts []int) *flatList {
	l := &flatList{cuts: []int{0}}
	entries := 0
	for row := range arrays.Spans {
		if !arrays.IsNull(row) {
			_, members := types.CutArrayHeader(arrays.Bytes(row))
			entries += max(types.CountMembers(members)-1, 0)
		}
		entries++
	}
	l.repetitions, l.definitions = make([]uint8, 0, entries), make([]uint8, 0, entries)
	l.elements.Reset(t.Element())
	l.elements.Resize(entries)
	l.elements.Resize(0)
	l.elements.Nulls = make([]bool, 0, entries)
	for page, end := range rowCuts[1:] {
		for row := rowCuts[page]; row < end; row++ {
			l.add(arrays, row)
		}
		l.cuts = append(l.cuts, len(l.definitions))
	}
	return l
}

func (l *flatList) add(arrays *vector.Vector, row int) {
	if arrays.IsNull(row) {
		l.nullRows++
		l.elements.AppendNull()
		l.addLevels(0, nullList)
		return
	}
	header, members := types.CutArrayHeader(arrays.Bytes(row))
	if len(members) == 0 {
		l.elements.AppendNull()
		l.addLevels(0, emptyList)
		return
	}
	l.shapes.add(row, header)
	for repetition := uint8(0); len(members) > 0; repetition = 1 {
		if members = l.elements.AppendFirstMember(members); l.elements.IsNull(len(l.definitions)) {
			l.addLevels(repetition, nullElement)
		} else {
			l.addLevels(repetition, presentElement)
		}
	}
}

func (l *flatList) addLevels(repetition, definition uint8) {
	l.repetitions, l.definitions = append(l.repetitions, repetition), append(l.definitions, definition)
}

// appendLevels appends those of the entries from up to to.
func (l *flatList) appendLevels(dst []byte, from, to int) ([]byte, error) {
	dst, err := encoding.AppendNestedLevels(dst, l.repetitions[from:to], 1)
	if err != nil {
		return nil, err
	}
	return encoding.AppendNestedLevels(dst, l.definitions[from:to], presentElement)
}

// encodeList encodes the entries as a column of their own, whose pages are cut where those of the rows are.
func (e *Encoder) encodeList(column Column, chunk *Chunk, out *encodedChunk) error {
	list, rowCuts := flatten(chunk.Values, column.Type, e.cuts), e.cuts
	e.list, e.cuts = list, list.cuts
	defer func() { e.list, e.cuts = nil, rowCuts }()
	if err := e.encodeChunk(column.stored(), &Chunk{Values: &list.elements}, out); err != nil {
		return err
	}
	for page := range out.offsets.PageLocations {
		out.offsets.PageLocations[page].FirstRowIndex = int64(rowCuts[page])
	}
	out.column.Path = append(out.column.Path, listName, elementName)
	out.column.KeyValues = []meta.KeyValue{{Key: nullRowsKey, Value: strconv.FormatInt(list.nullRows, 10)}}
	if sealed := list.shapes.seal(); sealed != nil {
		out.data = append(out.data, sealed...)
		out.column.KeyValues = append(out.column.KeyValues, meta.KeyValue{Key: shapesKey, Value: strconv.Itoa(len(sealed))})
	}
	out.bounds = Counted(int64(chunk.Values.Len()), list.nullRows, 0)
	chunk.Bounds = out.bounds
	return nil
}
