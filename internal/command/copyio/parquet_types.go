package copyio

import (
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
		p.columns = append(p.columns, exportedColumn{name: name, t: columnTypes[i]})
	}
	return p, nil
}

func (c exportedColumn) dependsOnValues() bool {
	precision, scale, declared := c.t.PrecisionScale()
	isDecimal := declared && scale >= 0 && scale <= precision && precision <= maxDecimalDigits
	return c.t.Base == types.IntervalOID || c.t.Base == types.NumericOID && !isDecimal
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
			if value := batch.Columns[i].Value(row); !value.Null {
				c.see(value.Bytes)
			}
		}
	}
}

func (c *exportedColumn) see(value string) {
	if c.t.Base == types.IntervalOID {
		c.misfit = !columnstore.FitsStandardInterval(types.UnpackInterval(value))
		return
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(value, "-0"), ".")
	c.whole, c.fraction = max(c.whole, len(whole)), max(c.fraction, len(fraction))
	c.misfit = !types.IsFiniteNumeric(value) || c.whole+c.fraction > maxDecimalDigits
}

func (c exportedColumn) stored() columnstore.Column {
	stored := columnstore.Column{Name: c.name, Type: c.t, Standard: true}
	switch {
	case c.misfit || !c.t.Info().Storable:
		stored.Type = types.Text
	case c.t.Base == types.NumericOID && c.dependsOnValues():
		stored.Type = types.NumericOf(maxDecimalDigits, c.fraction)
	}
	return stored
}
