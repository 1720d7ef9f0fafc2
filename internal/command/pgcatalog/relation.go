package pgcatalog

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// relation is a virtual table.
type relation struct {
	*schema.Table
	// fixed has the value of each column that is the same in every row, by position.
	fixed map[int]types.Value
	// varying lists the positions of the other columns, which fill gives.
	varying []int
	fill    func(*listing)
}

var (
	relationsByName = map[schema.Name]*relation{}
	relationsByOID  = map[types.OID]*relation{}
)

// define adds a virtual table, to pg_catalog unless its name has a schema. Its OID is below schema.FirstUserOID and
// never changes, since views store it. Without fill it has no rows. The columns read like
//
//	oid oid, relname, relpages int4 = 0, reloptions text[] = null, attgenerated char = ''
//
// The type is name unless one is given. A column with a value has it in every row, and fill leaves it out.
func define(oid types.OID, name, columns string, fill func(*listing)) *relation {
	r := &relation{Table: &schema.Table{OID: oid, Schema: catalogSchema, Name: name, Kind: schema.Virtual}, fixed: map[int]types.Value{}, fill: fill}
	if namespace, bare, qualified := strings.Cut(name, "."); qualified {
		r.Schema, r.Name = namespace, bare
	}
	for position, column := range strings.Split(columns, ",") {
		column, value, isFixed := strings.Cut(column, "=")
		words := append(strings.Fields(column), "name")
		t := function.TypeNamed(words[1])
		r.LastField++
		r.Columns = append(r.Columns, schema.Column{Field: r.LastField, Name: words[0], Type: t})
		if isFixed {
			r.fixed[position] = fixedValue(t, strings.TrimSpace(value))
		} else {
			r.varying = append(r.varying, position)
		}
	}
	if relationsByOID[oid] != nil {
		panic("two system relations have the OID of " + name)
	}
	relationsByName[schema.Name{Schema: r.Schema, Name: r.Name}], relationsByOID[oid] = r, r
	return r
}

// listedBy says that the rows come in the order of some columns, also when they are joined.
func (r *relation) listedBy(columns ...string) {
	for _, name := range columns {
		column, _ := columnByName(r.Table, name)
		r.Options.SortBy = append(r.Options.SortBy, column.Field)
	}
}

func fixedValue(t types.Type, spelled string) types.Value {
	if spelled == "null" {
		return types.Null
	}
	value, err := types.ParseText(nil, t, strings.Trim(spelled, "'"))
	if err != nil {
		panic(err)
	}
	return value
}

// Source returns the rows of a virtual table or a sequence.
func (c *Catalog) Source(table *schema.Table) plan.Source {
	if table.Kind == schema.Virtual {
		return virtualSource{c, relationsByOID[table.OID]}
	}
	return plan.NewMemorySource(func(*plan.Scan) (*vector.Batch, error) {
		rows := vector.NewBatch(table.Types())
		position, err := c.Sequences.Position(table.OID)
		rows.AppendRow(num(position.Last), num(0), flag(position.Used))
		return rows, err
	})
}

type virtualSource struct {
	catalog *Catalog
	*relation
}

// Open implements plan.Source.
func (s virtualSource) Open(request *plan.ScanRequest) (plan.Morsels, error) {
	rows, err := s.rows(request)
	if err != nil {
		return nil, err
	}
	read, scan := &vector.Batch{Rows: rows.Rows}, *request.Scan
	scan.Positions = nil
	for i, position := range request.Scan.Positions {
		column := &vector.Vector{}
		if value, isFixed := s.fixed[position]; isFixed {
			column.Fill(s.Columns[position].Type, value, rows.Rows)
		} else {
			column = rows.Columns[slices.Index(s.varying, position)]
		}
		read.Columns, scan.Positions = append(read.Columns, column), append(scan.Positions, i)
	}
	return plan.ApplyScan(&plan.ScanRequest{Scan: &scan, Env: request.Env}, plan.SplitBatches(read)), nil
}

// rows returns the varying columns of at least the rows that the scan keeps.
func (s virtualSource) rows(request *plan.ScanRequest) (*vector.Batch, error) {
	c := s.catalog
	c.mu.Lock()
	rows := c.listed[s.relation]
	c.mu.Unlock()
	if rows != nil {
		return rows, nil
	}
	l := &listing{Catalog: c, request: request, rows: &vector.Batch{}}
	for _, position := range s.varying {
		l.rows.Columns = append(l.rows.Columns, vector.New(s.Columns[position].Type))
	}
	if s.fill != nil {
		s.fill(l)
	}
	if l.err == nil && !l.narrowed {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.listed == nil {
			c.listed = map[*relation]*vector.Batch{}
		}
		c.listed[s.relation] = l.rows
	}
	return l.rows, l.err
}
