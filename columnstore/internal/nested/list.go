package nested

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// lists returns the arrays that a list of scalars stands for. headerOf is as for Assemble.
func lists(list *node, t types.Type, pages Entries, rows int, headerOf func(row int) []byte, held *memory.Reservation) (*vector.Vector, error) {
	size := packedSize(list, pages) + rows*len(types.PlainArrayHeader)
	if err := held.Grow(int64(size)); err != nil {
		return nil, err
	}
	p := listPacker{list: list, out: vector.New(t), headerOf: headerOf}
	p.out.Spans, p.data = make([]vector.Span, 0, rows), memory.Grow(p.data, size)
	for i := range pages {
		if err := p.add(&pages[i]); err != nil {
			return nil, err
		}
	}
	if err := p.endRow(); err != nil || p.out.Len() != rows {
		return nil, cmp.Or(err, errLevels)
	}
	return p.out, nil
}

// packedSize returns about the bytes of the members that some entries make.
func packedSize(list *node, pages Entries) (size int) {
	const lengthBytes, wordBytes = 4, 8
	for _, entries := range pages {
		values := bytes.Count(entries.Definitions, []byte{list.children[0].definition})
		if size += lengthBytes * len(entries.Definitions); entries.Values.Kind != types.Bytes {
			size += wordBytes * values
			continue
		}
		for _, span := range entries.Values.Spans[entries.FirstValue:][:values] {
			size += span.Len()
		}
	}
	return size
}

// listPacker packs arrays in one pass over the entries.
type listPacker struct {
	list     *node
	out      *vector.Vector
	headerOf func(row int) []byte
	// data is that of out, and then the array at hand. That has count elements so far, which must fill items of stride.
	data          []byte
	count, stride int
}

func (p *listPacker) add(entries *page.Entries) error {
	values, next, present := entries.Values, entries.FirstValue, p.list.children[0].definition
	isWord := values.Kind == types.Int && !values.IsScaled()
	for i, definition := range entries.Definitions {
		hasItem := definition > p.list.definition
		if entries.Repetitions[i] == 0 {
			if err := p.endRow(); err != nil {
				return err
			}
			if p.startRow(definition); !hasItem {
				continue
			}
		} else if !hasItem || p.count == 0 {
			return errLevels
		}
		switch p.count++; {
		case definition < present:
			p.data = types.AppendMember(p.data, types.Bytes, types.Null)
			continue
		case isWord:
			p.data = types.AppendWordMember(p.data, uint64(values.Ints[next]))
		default:
			p.data = values.PackEntry(p.data, next)
		}
		next++
	}
	return nil
}

func (p *listPacker) startRow(definition uint8) {
	var header []byte
	if p.headerOf != nil {
		header = p.headerOf(p.out.Len())
	}
	switch p.stride = 1; {
	case definition < p.list.definition:
		p.out.AppendNull()
	case definition == p.list.definition:
		p.data = append(p.data, types.PlainArrayHeader...)
		p.out.AppendBuilt(p.data)
	case header == nil:
		p.data = append(p.data, types.PlainArrayHeader...)
	default:
		p.data, p.stride = append(p.data, header...), types.ArrayShape(header).Stride()
	}
}

// endRow ends the array at hand, if there is one.
func (p *listPacker) endRow() error {
	switch {
	case p.count == 0:
		return nil
	case len(p.data)-len(p.out.Data) > vector.MaxValueBytes || p.count > types.MaxArrayElements:
		return errArrayTooLarge
	case p.stride > 1 && p.count%p.stride != 0:
		return errors.New("an array does not fill its dimensions")
	}
	p.out.AppendBuilt(p.data)
	p.count = 0
	return nil
}
