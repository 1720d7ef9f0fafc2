package copyio

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// maxDecimalDigits is the greatest precision that readers of Parquet agree on.
const maxDecimalDigits = 38

// ParquetTypes chooses how the columns of a COPY TO are stored, so that other programs read them as what they are.
// A column that Parquet has no type for becomes text.
type ParquetTypes struct {
	columns []exportedColumn
}

type exportedColumn struct {
	name string
	t    types.Type
	// whole and fraction are the most digits seen on each side of the point.
	whole, fraction int
	// misfit says that a value was seen which Parquet's own type cannot hold.
	misfit bool
}

// NewParquetTypes starts from the names and types of the results.
func NewParquetTypes(names []string, columnTypes []types.Type) (*ParquetTypes, error) {
	if len(names) == 0 {
		return nil, pgerr.Unsupported("a Parquet file without columns")
	}
	p := &ParquetTypes{}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, pgerr.New(pgerr.DuplicateColumn, "column %q specified more than once", name).WithHint("Give each a name of its own with AS.")
		}
		p.columns = append(p.columns, exportedColumn{name: name, t: columnTypes[i].Unconstrained()})
	}
	return p, nil
}

// scalarOf returns the type of an array's elements, and any other type as it is.
func scalarOf(t types.Type) types.Type { return cmp.Or(t.Element(), t) }

func (c exportedColumn) dependsOnValues() bool {
	t := scalarOf(c.t)
	precision, scale, declared := t.PrecisionScale()
	isDecimal := declared && scale >= 0 && scale <= precision && precision <= maxDecimalDigits
	return t.Base == types.IntervalOID || t.Base == types.NumericOID && !isDecimal
}

// DependsOnValues reports whether every row must be given to See before any is written.
func (p *ParquetTypes) DependsOnValues() bool {
	return slices.ContainsFunc(p.columns, exportedColumn.dependsOnValues)
}

// See takes note of some rows.
func (p *ParquetTypes) See(batch *vector.Batch) {
	for i := range p.columns {
		c := &p.columns[i]
		for row := 0; row < batch.Rows && c.dependsOnValues() && !c.misfit; row++ {
			scalars := []types.Value{batch.Columns[i].Value(row)}
			if c.t.IsArray() {
				scalars = types.UnpackArray(c.t, scalars[0].Bytes).Elements
			}
			for _, value := range scalars {
				if !value.Null && !c.misfit {
					c.see(value.Bytes)
				}
			}
		}
	}
}

func (c *exportedColumn) see(value string) {
	if scalarOf(c.t).Base == types.IntervalOID {
		c.misfit = !columnstore.FitsStandardInterval(types.UnpackInterval(value))
		return
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(value, "-0"), ".")
	c.whole, c.fraction = max(c.whole, len(whole)), max(c.fraction, len(fraction))
	c.misfit = !types.IsFiniteNumeric(value) || c.whole+c.fraction > maxDecimalDigits
}

func (c exportedColumn) stored() columnstore.Column {
	t := scalarOf(c.t)
	switch {
	case c.misfit || !t.Info().Storable || t.IsDefined():
		t = types.Text
	case t.Base == types.NumericOID && c.dependsOnValues():
		t = types.NumericOf(maxDecimalDigits, c.fraction)
	}
	if c.t.IsArray() {
		t, _ = types.ArrayOf(t)
	}
	return columnstore.Column{Name: c.name, Type: t, Standard: true}
}
