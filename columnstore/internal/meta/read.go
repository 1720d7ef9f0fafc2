package meta

import (
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"
)

// The structs of which a file has one for each chunk or page are read without reflection, which takes several times as long.
// These functions must agree with the tags, by which they are written.

func (file *File) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			file.Version = f.int32()
		case 2:
			file.Schema = structs(&f, reflected[Element])
		case 3:
			file.Rows = f.int64()
		case 4:
			file.RowGroups = structs(&f, (*RowGroup).read)
		case 5:
			file.KeyValues = structs(&f, (*KeyValue).read)
		case 6:
			file.CreatedBy = f.string()
		case 7:
			file.ColumnOrders = structs(&f, (*ColumnOrder).read)
		}
	}
	f.require(1, 2, 3, 4)
}

func (pair *KeyValue) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			pair.Key = f.string()
		case 2:
			pair.Value = f.string()
		}
	}
	f.require(1)
}

func skipStruct(_ *struct{}, in *measurer) {
	if !in.fields(0) {
		in.Fail()
	}
}

func (order *ColumnOrder) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			order.OfType = optional(&f, nested(&f, skipStruct))
		case 2:
			order.Total = optional(&f, nested(&f, skipStruct))
		}
	}
}

func (g *RowGroup) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			g.Chunks = structs(&f, (*Chunk).read)
		case 2:
			g.UncompressedBytes = f.int64()
		case 3:
			g.Rows = f.int64()
		case 5:
			g.Offset = f.int64()
		case 6:
			g.CompressedBytes = f.int64()
		}
	}
	f.require(1, 2, 3)
}

func (c *Chunk) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			c.Path = f.string()
		case 2:
			c.DeprecatedOffset = f.int64()
		case 3:
			if f.take(structure, structure) {
				c.Column.read(in)
			}
		case 4:
			c.OffsetIndexOffset = f.int64()
		case 5:
			c.OffsetIndexLength = f.int32()
		case 6:
			c.ColumnIndexOffset = f.int64()
		case 7:
			c.ColumnIndexLength = f.int32()
		case 8:
			c.Encryption = optional(&f, nested(&f, skipStruct))
		}
	}
}

func (c *Column) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			c.Type = format.Type(f.int32())
		case 2:
			c.Encodings = integers[format.Encoding](&f)
		case 3:
			c.Path = listOf(&f, byteString, byteString, func(name *string, in *measurer) { *name = unsafecast.String(in.Bytes()) })
		case 4:
			c.Codec = format.CompressionCodec(f.int32())
		case 5:
			c.Values = f.int64()
		case 6:
			c.UncompressedBytes = f.int64()
		case 7:
			c.CompressedBytes = f.int64()
		case 8:
			c.KeyValues = structs(&f, (*KeyValue).read)
		case 9:
			c.DataOffset = f.int64()
		case 11:
			c.DictionaryOffset = f.int64()
		case 12:
			if f.take(structure, structure) {
				c.Statistics.read(in)
			}
		case 13:
			c.PageCounts = structs(&f, (*PageCount).read)
		case 14:
			c.BloomOffset = f.int64()
		}
	}
	f.require(1, 2, 3, 4, 5, 6, 7, 9)
}

func (c *PageCount) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			c.Type = format.PageType(f.int32())
		case 2:
			c.Encoding = format.Encoding(f.int32())
		case 3:
			c.Count = f.int32()
		}
	}
	f.require(1, 2, 3)
}

func (s *Statistics) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			s.SignedMax = optional(&f, f.bytes())
		case 2:
			s.SignedMin = optional(&f, f.bytes())
		case 3:
			s.Nulls = optional(&f, f.int64())
		case 5:
			s.Max = optional(&f, f.bytes())
		case 6:
			s.Min = optional(&f, f.bytes())
		case 7:
			s.MaxExact = optional(&f, f.bool())
		case 8:
			s.MinExact = optional(&f, f.bool())
		case 9:
			s.NaNs = optional(&f, f.int64())
		}
	}
}

func (index *ColumnIndex) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			index.NullPages = listOf(&f, boolTrue, boolFalse, func(is *bool, in *measurer) { *is = string(in.Take(1)) == "\x01" })
		case 2:
			index.Mins = byteStrings(&f)
		case 3:
			index.Maxes = byteStrings(&f)
		case 4:
			index.Order = format.BoundaryOrder(f.int32())
		case 5:
			index.Nulls = integers[int64](&f)
		case 8:
			index.NaNs = integers[int64](&f)
		}
	}
	f.require(1, 2, 3, 4)
}

func readOffsetIndex(index *format.OffsetIndex, in *measurer) {
	f := in.begin()
	for f.next() {
		if f.id == 1 {
			index.PageLocations = structs(&f, readPageLocation)
		}
	}
	f.require(1)
}

func readPageLocation(page *format.PageLocation, in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			page.Offset = f.int64()
		case 2:
			page.CompressedPageSize = f.int32()
		case 3:
			page.FirstRowIndex = f.int64()
		}
	}
	f.require(1, 2, 3)
}

func (h *PageHeader) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			h.Type = format.PageType(f.int32())
		case 2:
			h.UncompressedBytes = f.int32()
		case 3:
			h.CompressedBytes = f.int32()
		case 4:
			h.CRC = optional(&f, f.int32())
		case 5:
			if h.Data.Valid = f.take(structure, structure); f.taken {
				h.Data.V.read(in)
			}
		case 7:
			h.Dictionary = optional(&f, nested(&f, readDictionaryHeader))
		case 8:
			h.DataV2 = optional(&f, nested(&f, (*DataPageHeaderV2).read))
		}
	}
	f.require(1, 2, 3)
}

func (h *DataPageHeader) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			h.Values = f.int32()
		case 2:
			h.Encoding = format.Encoding(f.int32())
		case 3:
			h.DefinitionEncoding = format.Encoding(f.int32())
		case 4:
			h.RepetitionEncoding = format.Encoding(f.int32())
		}
	}
	f.require(1, 2, 3, 4)
}

func (h *DataPageHeaderV2) read(in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			h.Values = f.int32()
		case 4:
			h.Encoding = format.Encoding(f.int32())
		case 5:
			h.DefinitionBytes = f.int32()
		case 6:
			h.RepetitionBytes = f.int32()
		case 7:
			h.Compressed = optional(&f, f.bool())
		}
	}
	f.require(1, 4, 5, 6)
}

func readDictionaryHeader(h *format.DictionaryPageHeader, in *measurer) {
	f := in.begin()
	for f.next() {
		switch f.id {
		case 1:
			h.NumValues = f.int32()
		case 2:
			h.Encoding = format.Encoding(f.int32())
		}
	}
	f.require(1, 2)
}
