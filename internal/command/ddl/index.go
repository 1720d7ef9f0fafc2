package ddl

import (
	"slices"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// CreateIndex records an index. A unique one becomes a key, which is enforced.
func (r *Runner) CreateIndex(stmt *pg_query.IndexStmt) error {
	table, err := r.lookupLocked(sqlfront.RelationName(stmt.Relation))
	if err != nil {
		return err
	}
	if err := requireIndexable(table); err != nil {
		return err
	}
	if r.only = !stmt.Relation.Inh; stmt.Unique && table.Kind == schema.Foreign {
		return pgerr.Unsupported("a unique index on a foreign table").
			WithDetail("Other programs write its files, so nothing could keep them to it.").WithHint("Leave out UNIQUE.")
	}
	if err := r.requireUnread(table, "CREATE INDEX"); err != nil {
		return err
	}
	index, err := r.readIndex(table, stmt)
	if err != nil {
		return err
	}
	err = r.redefine(table, func(table *schema.Table) error {
		if !stmt.Unique {
			return r.attachIndex(table, index)
		}
		key := schema.Constraint{Name: index.Name, Kind: schema.Unique, Fields: index.Fields, NullsNotDistinct: stmt.NullsNotDistinct, FromIndex: true, Declared: index.Declared}
		if stmt.WhereClause != nil || !slices.EqualFunc(index.Keys, table.ColumnNames(index.Fields), func(key schema.StoredExpr, name string) bool {
			return key.Text == schema.ColumnExpr(name).Text
		}) {
			key.Kind, key.Keys, key.Expr = schema.ComputedKey, index.Keys, index.Where
		}
		return r.attach(table, key)
	})
	if err != nil {
		return r.SkipIf(stmt.IfNotExists, err, pgerr.DuplicateTable)
	}
	return r.conform(table, r.Catalog().Relation(table.OID))
}

func requireIndexable(table *schema.Table) error {
	if table.IsWritten() || table.HasFiles() {
		return nil
	}
	return define.RequireKind(table, schema.Managed)
}

func (r *Runner) readIndex(table *schema.Table, stmt *pg_query.IndexStmt) (index schema.Index, err error) {
	index = schema.Index{Name: stmt.Idxname, Method: schema.IndexMethod(stmt.AccessMethod)}
	if stmt.AccessMethod == "hash" {
		index.Method = schema.SortedIndex // which serves equality too
	}
	err = firstUnsupported(
		feature{"index method " + stmt.AccessMethod, !slices.Contains([]schema.IndexMethod{schema.SortedIndex, schema.BloomIndex, schema.TextIndex}, index.Method)},
		feature{"a unique index of method " + stmt.AccessMethod, stmt.Unique && stmt.AccessMethod != string(schema.SortedIndex)})
	if err != nil {
		return index, err
	}
	for _, node := range stmt.IndexParams {
		key := node.GetIndexElem()
		stored, fields, err := r.storeKey(table, key.Name, key.Expr, sqlfront.IndexClause)
		if err == nil && key.Collation != nil {
			err = r.collateKey(table, &stored, key.Collation)
		}
		if stmt.Unique && stored.Collation.IsLoose() {
			err = pgerr.Unsupported("a nondeterministic collation in a unique index")
		}
		if err != nil {
			return index, err
		}
		index.Keys, index.Fields = append(index.Keys, stored), withFields(index.Fields, fields)
		if index.Method == schema.TextIndex {
			index.Classes = append(index.Classes, className(key))
		}
	}
	if index.Method == schema.SortedIndex {
		if index.Declared, err = readDeclared(table, stmt); err != nil {
			return index, err
		}
	}
	if stmt.WhereClause != nil {
		predicate, fields, err := r.store(stmt.WhereClause, table, types.Bool, sqlfront.PredicateClause)
		if err != nil {
			return index, err
		}
		index.Where, index.Fields = predicate, withFields(index.Fields, fields)
	}
	options, err := readOptions(stmt.Options, false)
	for _, o := range options {
		if o.name == "fpp" && index.Method == schema.BloomIndex {
			index.FalsePositives, err = o.fraction()
		} else if !tunesHeap(o.name) && (index.Method != schema.TextIndex || o.name != "fastupdate" && o.name != "gin_pending_list_limit") {
			return index, o.unknown()
		}
	}
	return index, err
}

// withFields adds those that are not yet listed.
func withFields(listed, more []schema.FieldID) []schema.FieldID {
	for _, field := range more {
		if !slices.Contains(listed, field) {
			listed = append(listed, field)
		}
	}
	return listed
}

func (r *Runner) indexName(table *schema.Table, index schema.Index) string {
	var named, labels []string
	for _, key := range index.Keys {
		named = append(named, sqlfront.KeyLabel(key))
	}
	for _, label := range append(named, table.ColumnNames(index.Declared.Included)...) {
		for bare, n := label, 1; slices.Contains(labels, label); n++ {
			label = bare + strconv.Itoa(n)
		}
		labels = append(labels, label)
	}
	return r.chooseName(table, labels, "idx")
}

func (r *Runner) attachIndex(table *schema.Table, index schema.Index) error {
	if index.Name == "" {
		index.Name = r.indexName(table, index)
	}
	if err := r.takeName(table.Schema, index.Name); err != nil {
		return err
	}
	index.OID = r.NewOID()
	table.Indexes = append(table.Indexes, index)
	r.Define(table.Clone()) // the next name must differ from this one
	return nil
}

// lookupIndex finds and locks the table that has an index or a key of the given name, and returns a copy to change.
func (r *Runner) lookupIndex(name schema.Name) (*schema.Table, error) {
	paths, err := r.Candidates(name)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if table := r.Catalog().TableWithIndex(path); table != nil {
			if err := r.Rights().RequireOwner(table); err != nil {
				return nil, err
			}
			return table.Clone(), r.lockRelation(table)
		}
		if r.Catalog().Find(path) != nil {
			return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not an index`, name.Name)
		}
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `index "%s" does not exist`, name.Name)
}

// isIndex reports whether the first relation that a name finds is an index.
func (r *Runner) isIndex(name schema.Name) bool {
	paths, _ := r.Candidates(name) // the caller looks the name up again
	i := slices.IndexFunc(paths, func(path schema.Path) bool {
		return r.Catalog().TableWithIndex(path) != nil || r.Catalog().Find(path) != nil
	})
	return i >= 0 && r.Catalog().TableWithIndex(paths[i]) != nil
}

// indexLabels returns the name and the comment of an index or a key that the table has.
func indexLabels(table *schema.Table, name string) (itsName, comment *string) {
	if i := slices.IndexFunc(table.Indexes, func(index schema.Index) bool { return index.Name == name }); i >= 0 {
		return &table.Indexes[i].Name, &table.Indexes[i].Comment
	}
	key := &table.Constraints[constraintIndex(table, name)]
	return &key.Name, &key.Comment
}

func (r *Runner) dropIndex(name schema.Name, cascade bool) error {
	table, err := r.lookupIndex(name)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(table.Indexes, func(index schema.Index) bool { return index.Name == name.Name && index.Inherits != 0 }) ||
		slices.ContainsFunc(table.Constraints, func(c schema.Constraint) bool { return c.Name == name.Name && c.Inherits != 0 }) {
		return pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop index %s because an index of the partitioned table requires it", name.Name)
	}
	table.Indexes = slices.DeleteFunc(table.Indexes, func(index schema.Index) bool { return index.Name == name.Name })
	if i := constraintIndex(table, name.Name); i >= 0 && table.Constraints[i].IsKey() {
		if !table.Constraints[i].FromIndex {
			return pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop index %s because constraint %s on table %s requires it", name.Name, name.Name, table.Name).
				WithHint("You can drop the constraint instead.")
		}
		table.Constraints = slices.Delete(table.Constraints, i, i+1)
	}
	r.Define(table)
	return r.dropWithDependents("index "+name.Name, []types.OID{table.OID}, nil, cascade)
}
