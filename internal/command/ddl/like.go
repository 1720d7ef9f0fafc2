package ddl

import (
	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/sqlfront"
)

// Bits of TableLikeClause.Options.
const (
	likeComments    = 1 << 0
	likeConstraints = 1 << 2
	likeDefaults    = 1 << 3
	likeGenerated   = 1 << 4
	likeIdentity    = 1 << 5
	likeIndexes     = 1 << 6
	likeStatistics  = 1 << 7
	likeStorage     = 1 << 8
)

// addLike copies the columns of another relation, and what the clause includes with them.
func (r *Runner) addLike(table *schema.Table, like *pg_query.TableLikeClause) error {
	model, err := r.Binder.Catalog.Lookup(sqlfront.RelationName(like.Relation))
	if err != nil {
		return err
	}
	if model.Kind == schema.Sequence {
		return pgerr.New(pgerr.WrongObjectType, `relation "%s" is invalid in LIKE clause`, model.Name)
	}
	if err := r.Rights().Require(model, schema.Select|schema.Usage); err != nil {
		return err
	}
	if err := r.keep(append(model.Dependencies(), model.OID)); err != nil {
		return err
	}
	for _, from := range model.Columns {
		if err := r.copyColumn(table, from, like.Options); err != nil {
			return err
		}
	}
	translate := func(fields []schema.FieldID) (translated []schema.FieldID) {
		for _, position := range model.Positions(fields) {
			translated = append(translated, table.Columns[len(table.Columns)-len(model.Columns)+position].Field)
		}
		return translated
	}
	for i, from := range model.Columns {
		if column := &table.Columns[len(table.Columns)-len(model.Columns)+i]; from.Generated && like.Options&likeGenerated != 0 {
			column.Default, column.Generated, column.Sources = from.Default, true, translate(from.Sources)
		}
	}
	if like.Options&likeStorage != 0 {
		table.Options = model.Options
		table.Options.Iceberg = false // a table is published only by name
		table.Options.SortBy, table.Options.GroupBy = translate(model.Options.SortBy), translate(model.Options.GroupBy)
	}
	comment := func(text string) string {
		if like.Options&likeComments == 0 {
			return ""
		}
		return text
	}
	// The model may be a partition, but the copy of a rule is the new table's own.
	for _, c := range model.Constraints {
		if c.Kind == schema.Check && like.Options&likeConstraints != 0 || c.IsKey() && like.Options&likeIndexes != 0 {
			if c.Fields, c.Declared.Included, c.Comment, c.Inherits = translate(c.Fields), translate(c.Declared.Included), comment(c.Comment), 0; c.IsKey() {
				c.Name = ""
			}
			if err := r.attach(table, c); err != nil {
				return err
			}
		}
	}
	if like.Options&likeIndexes == 0 {
		return nil
	}
	for _, index := range model.Indexes {
		index.Fields, index.Declared.Included = translate(index.Fields), translate(index.Declared.Included)
		index.Name, index.Comment, index.Inherits = "", comment(index.Comment), 0
		if err := r.attachIndex(table, index); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) copyColumn(table *schema.Table, from schema.Column, included uint32) error {
	column, err := appendColumn(table, from.Name, from.Type, from.Collation)
	if err != nil {
		return err
	}
	column.NotNull = from.NotNull
	if included&likeComments != 0 {
		column.Comment = from.Comment
	}
	if included&likeStatistics != 0 {
		column.MaxMapSize, column.TargetError = from.MaxMapSize, from.TargetError
	}
	switch {
	case from.Identity == "" && !from.Generated && included&likeDefaults != 0:
		column.Default = from.Default
		return nil
	case from.Identity != "" && included&likeIdentity != 0:
		sequence, err := r.addSequence(table, column, nil)
		if err != nil {
			return err
		}
		options := *r.Catalog().Relation(from.Default.Uses[0]).Sequence
		options.OwnerTable, options.OwnerField, options.First = table.OID, column.Field, options.Start
		sequence.Sequence, column.Identity = &options, from.Identity
	}
	return nil
}
