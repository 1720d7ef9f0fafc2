package publish

import (
	"encoding/json"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/types"
)

// subject is a published table as one statement sees it.
type subject struct {
	access *rows.Access
	table  *schema.Table
	rows   *snapshot.Table
	layout *iceberg.Layout
	// definition changes with all that decides what readers make of a file.
	definition digest
}

func (t *publication) subjectOf(statement *txn.Statement, access *rows.Access) (_ *subject, err error) {
	s := &subject{access: access, table: statement.Catalog().Relation(t.oid)}
	switch {
	case !IsPublished(s.table):
		return nil, ErrNotPublished
	case s.table.View != nil && s.table.View.Unpopulated:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `materialized view "%s" has not been populated`, s.table.Name)
	case len(s.table.Columns) == 0:
		return nil, pgerr.Unsupported("publishing a table without columns")
	}
	if s.rows, err = statement.Rows(s.table); err != nil {
		return nil, err
	}
	keys, err := s.keys()
	if err != nil {
		return nil, err
	}
	if s.layout, err = iceberg.NewLayout(s.table, keys); err != nil {
		return nil, err
	}
	described, err := json.Marshal(struct {
		Schema iceberg.Schema
		Spec   iceberg.PartitionSpec
		Types  []types.Type
	}{s.layout.Schema, s.layout.Spec, s.table.Types()})
	s.definition = facts(described).digest()
	return s, err
}

// vet reports whether readers would take a data file rightly. If not, writing its live rows again helps. It fails for a value
// that Iceberg cannot hold, unless the file has deleted rows, which may be the only ones at fault.
func (s *subject) vet(footer *columnstore.File, hasDeleted bool) (bool, error) {
	right := footer.IsPortable()
	for i := range s.table.Columns {
		column, form := &s.table.Columns[i], s.layout.Forms[i]
		at := footer.Find(int32(column.Field))
		if at < 0 {
			right = right && column.MissingValue().Null && !column.NotNull
			continue
		}
		if !form.Reads(iceberg.FormOf(footer.Columns()[at].Type)) {
			right = false
			continue
		}
		if whole := footer.ColumnBounds(at); column.NotNull && hasDeleted && whole.MayHaveNull() {
			right = false
		}
		if err := s.requireFit(column, form, footer, at); err != nil && !hasDeleted {
			return false, err
		} else if err != nil {
			right = false
		}
	}
	return right, nil
}

func (s *subject) requireFit(column *schema.Column, form iceberg.Form, footer *columnstore.File, at int) error {
	scalars, plain := footer.Scalars(at)
	what, scalar := "an array that has several dimensions, or does not start at 1", column.Type
	if scalar.IsArray() {
		scalar = scalar.Element()
	}
	if value, found := form.Misfit(&scalars); found {
		what = "the value " + types.Format(nil, scalar, value)
	} else if plain {
		return nil
	}
	return pgerr.New(pgerr.FeatureNotSupported, `column "%s" of table "%s" has %s, which Iceberg cannot hold`, column.Name, s.table.Name, what).
		WithHint("Change or delete those rows, or publish a materialized view that casts the column to text.")
}
