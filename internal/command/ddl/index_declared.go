package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
)

// patternClasses order text by its bytes, as each of our indexes does.
var patternClasses = []string{"text_pattern_ops", "varchar_pattern_ops", "bpchar_pattern_ops"}

// readDeclared returns what the definition of a sorted index says only to be shown.
func readDeclared(table *schema.Table, stmt *pg_query.IndexStmt) (declared schema.Declared, err error) {
	var names []string
	for _, node := range stmt.IndexIncludingParams {
		if node.GetIndexElem().Expr != nil {
			return declared, pgerr.New(pgerr.FeatureNotSupported, "expressions are not supported in included columns")
		}
		names = append(names, node.GetIndexElem().Name)
	}
	keys := make([]schema.DeclaredKey, len(stmt.IndexParams))
	for i, node := range stmt.IndexParams {
		given, key := node.GetIndexElem(), &keys[i]
		key.Descending = given.Ordering == pg_query.SortByDir_SORTBY_DESC
		key.NullsFirst = given.NullsOrdering == pg_query.SortByNulls_SORTBY_NULLS_FIRST ||
			key.Descending && given.NullsOrdering != pg_query.SortByNulls_SORTBY_NULLS_LAST
		if class := className(given); slices.Contains(patternClasses, class) {
			key.Class = class
		}
		if *key != (schema.DeclaredKey{}) {
			declared.Keys = keys
		}
	}
	// PostgreSQL's hash index takes one bare key. Any other shows as a btree, so that its dump restores there.
	declared.Hash = stmt.AccessMethod == "hash" && len(keys) == 1 && declared.Keys == nil && names == nil
	declared.Included, err = includedFields(table, names)
	return declared, err
}

// className returns the operator class that a key names, or "".
func className(key *pg_query.IndexElem) string {
	if len(key.Opclass) == 0 {
		return ""
	}
	return key.Opclass[len(key.Opclass)-1].GetString_().GetSval()
}

// includedFields is as fieldsOf, but a name may repeat.
func includedFields(table *schema.Table, names []string) (fields []schema.FieldID, _ error) {
	for _, name := range names {
		field, err := fieldsOf(table, []string{name}, "key")
		if err != nil {
			return nil, err
		}
		fields = append(fields, field...)
	}
	return fields, nil
}
