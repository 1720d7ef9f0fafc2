package metastore

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"strings"
)

// structureExpressions makes a schema.StoredExpr of each expression that was bare text, and gives a view a part of its own.
// Only the binder can tell which
// literals are names, so the server does that part as it starts. Definitions are edited as JSON, so that later changes
// to their Go types leave this step as it is.
func structureExpressions(w *writer) {
	if !w.begin() {
		return
	}
	const oidColumn, definitionColumn = 0, 5
	changed := map[int64]string{}
	w.fail(objectsTable.scan(context.Background(), w.tx, `WHERE kind IN ('table', 'foreign table', 'view')`, nil, func(r *row) error {
		text, _ := r.values[definitionColumn].(string)
		var table jsonObject
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&table); err != nil {
			return nil //nolint:nilerr // loading reports it, by name
		}
		structureTable(table)
		encoded, err := json.Marshal(table)
		changed[r.integer(oidColumn)] = string(encoded)
		return err
	}))
	for oid, definition := range changed {
		w.exec(`UPDATE objects SET definition = $1 WHERE oid = $2`, definition, oid)
	}
}

type jsonObject = map[string]any

func structureTable(table jsonObject) {
	for _, column := range members[jsonObject](table["columns"]) {
		if text, ok := column["default"].(string); ok {
			sequences := members[json.Number](column["sequences"])
			for _, oid := range sequences {
				// A sequence was named by a number with a cast. Only a string counts as a name now.
				number := regexp.MustCompile(`\b(` + regexp.QuoteMeta(oid.String()) + `)(\s*::|\s+(?i:as)\b)`)
				text = number.ReplaceAllString(text, `'$1'$2`)
			}
			column["default"] = jsonObject{"text": text, "uses": sequences, "unsettled": true}
			delete(column, "sequences")
		}
	}
	for _, constraint := range members[jsonObject](table["constraints"]) {
		if text, ok := constraint["expr"].(string); ok {
			constraint["expr"] = jsonObject{"text": text, "unsettled": true}
		}
		if constraint["kind"] == "foreign key" {
			// It was not enforced, so any row may break it.
			rules := jsonObject{"not_valid": true}
			if declared, ok := constraint["rules"].(jsonObject); ok {
				maps.Insert(declared, maps.All(rules))
				rules = declared
			}
			constraint["rules"] = rules
		}
	}
	for _, index := range members[jsonObject](table["indexes"]) {
		structureKeys(index, "keys")
	}
	structureKeys(table, "partition_by")
	if query, ok := table["query"].(jsonObject); ok {
		query["unsettled"], table["view"] = true, jsonObject{"query": query}
		delete(table, "query")
	}
}

// structureKeys keeps both the text and the meaning of keys, since files were named and computed by them.
func structureKeys(holder jsonObject, name string) {
	var keys []jsonObject
	for _, text := range members[string](holder[name]) {
		keys = append(keys, jsonObject{"text": text, "ignores_collation": true, "partitions": name == "partition_by"})
	}
	if keys != nil {
		holder[name] = keys
	}
}

// members returns those elements of a JSON array that have a type.
func members[T any](array any) (found []T) {
	elements, _ := array.([]any)
	for _, element := range elements {
		if member, ok := element.(T); ok {
			found = append(found, member)
		}
	}
	return found
}
