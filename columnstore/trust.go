package columnstore

import (
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
)

// origin is the program that wrote a file, as far as reading depends on it.
type origin uint8

const (
	byOther origin = iota
	byWinnow
	byPolars
	byFastparquet
	byParquetGo
	byParquetRs
	byOldParquetCpp
)

// originOf reads created_by. It heeds no version, so a flaw is feared even in a release that has mended it.
func originOf(createdBy string) origin {
	starts := func(prefix string) bool { return strings.HasPrefix(createdBy, prefix) }
	switch {
	case createdBy == ownName || starts(ownName+" version "):
		return byWinnow
	case starts("Polars") || starts("Arrow2"): // the library that Polars took over
		return byPolars
	case starts("fastparquet"):
		return byFastparquet
	case strings.Contains(createdBy, "parquet-go"):
		return byParquetGo
	case starts("parquet-rs"):
		return byParquetRs
	case starts("parquet-cpp version"):
		return byOldParquetCpp
	}
	return byOther
}

// flaws is what may be false in the metadata of a chunk.
//
// The location index keeps copies of bounds, so a new flaw needs a new version of that.
type flaws uint8

const (
	// falseBounds leave values out, in the footer and in the page index.
	falseBounds flaws = 1 << iota
	// mismergedBounds leave values out in the footer, but are right for each page.
	mismergedBounds
	// inflatedNulls are counts that are right only where they are zero.
	inflatedNulls
	// blankIndex may have empty bounds for every page, in place of none.
	blankIndex
	falseBloom
)

func (f flaws) has(flaw flaws) bool { return f&flaw != 0 }

func (o origin) flawsOf(column *leaf, m *meta.Column) (found flaws) {
	note := func(flaw flaws, applies bool) {
		if applies {
			found |= flaw
		}
	}
	stored, coded := column.form.Stored(), slices.ContainsFunc(m.Encodings, encoding.IsCoded)
	switch o {
	case byPolars:
		// Each page of a dictionary chunk repeats the statistics of the whole chunk, and the footer adds them up.
		note(inflatedNulls, coded)
		// It merges the bounds of other pages without those that hold a NaN, unsigned integers as if signed,
		// decimals and half floats as plain bytes, and took a string to equal its prefixes.
		note(mismergedBounds, !coded && stored.Physical != format.Boolean && (!stored.IsInteger() || stored.IsUnsigned()))
	case byFastparquet:
		// Only a categorical has a dictionary. Its bounds follow the order of the categories.
		note(falseBounds, coded)
	case byParquetGo:
		note(blankIndex, true)
		// A page that began with NaN had NaN for bounds, and was left out of the footer's.
		note(mismergedBounds, stored.Physical == format.Float || stored.Physical == format.Double)
		// The filter lacks the values written after a dictionary overflowed.
		note(falseBloom, coded)
	case byParquetRs:
		// It compares these decimals without regard to their sign,
		note(falseBounds, stored.IsBytesDecimal() && stored.Physical == format.ByteArray)
	case byOldParquetCpp:
		// as parquet-cpp did all that are held as bytes, before it was renamed.
		note(falseBounds, stored.IsBytesDecimal())
	}
	return found
}
