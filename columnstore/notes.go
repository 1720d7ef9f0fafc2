package columnstore

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/arrow"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The footer keys in which other writers note the types that Parquet lacks. A note that cannot be read is passed over.
const (
	arrowKey  = "ARROW:schema"
	pandasKey = "pandas"
)

// applyNotes gives columns the types that their writer meant.
func (f *File) applyNotes(footer *meta.File) {
	switch f.origin {
	case byWinnow:
		return
	case byFastparquet:
		f.applyPandasTypes(footer)
	default:
		f.applyArrowTypes(footer)
	}
	for i := range f.columns {
		if f.leaves[i].refusal == nil {
			f.columns[i].Type = f.leaves[i].form.Type
		}
	}
}

func (f *File) applyArrowTypes(footer *meta.File) {
	text, noted := meta.Lookup(footer.KeyValues, arrowKey)
	if !noted || !slices.ContainsFunc(f.leaves, func(l leaf) bool { return l.form.IsPlainInteger() || l.tree != nil }) {
		return
	}
	message, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return
	}
	// A program that rewrites a file may copy the note, and drop or move columns.
	positions, longest := make(map[string]int, len(f.columns)), 0
	for i, c := range f.columns {
		positions[c.Name], longest = i, max(longest, len(c.Name))
	}
	for field := range arrow.TemporalFields(message) {
		if len(field.Name) > longest {
			continue
		}
		if i, found := positions[string(field.Name)]; found && f.leaves[i].refusal == nil {
			f.leaves[i].applyArrowType(field)
		}
	}
}

func (l *leaf) applyArrowType(field arrow.Field) {
	switch {
	case l.tree == nil && field.Leaves == 0 && l.form.IsPlainInteger():
		l.form = l.form.Counting(field.Type, field.Unit)
	case l.tree != nil && field.Leaves == len(l.tree.Leaves):
		if stored := &l.tree.Leaves[field.Leaf].Form; stored.IsPlainInteger() {
			*stored = stored.Counting(field.Type, field.Unit)
			*l = l.holding(l.tree)
		}
	}
}

// fastparquetUnits has the units that are stored as they are, though annotated as microseconds. Nanoseconds are converted.
var fastparquetUnits = map[string]time.Duration{"timedelta64[s]": time.Second, "timedelta64[ms]": time.Millisecond}

// applyPandasTypes takes TIME for a duration, since fastparquet writes it for nothing else.
func (f *File) applyPandasTypes(footer *meta.File) {
	var note struct {
		Columns []struct {
			Name string `json:"field_name"`
			Type string `json:"numpy_type"`
		} `json:"columns"`
	}
	text, _ := meta.Lookup(footer.KeyValues, pandasKey)
	_ = json.Unmarshal([]byte(text), &note) // it fills in what it can
	units := map[string]time.Duration{}
	for _, c := range note.Columns {
		units[c.Name] = fastparquetUnits[c.Type]
	}
	for i, c := range f.columns {
		l := &f.leaves[i]
		// A column that cannot hold NULL has pandas' own mark for a missing time.
		l.form.MarksNull = !l.optional && l.form.Physical == format.Int64 && slices.Contains([]types.Type{types.Time, types.Timestamp, types.TimestampTZ}, c.Type)
		if c.Type.Base == types.TimeOID {
			l.form = l.form.Counting(types.Interval, max(units[c.Name], time.Microsecond))
		}
	}
}
