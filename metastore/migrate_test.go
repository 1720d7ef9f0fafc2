package metastore

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/winnowdb/winnow/internal/catalog/schema"
)

// Format 1 did not enforce foreign keys.
func TestForeignKeysOfFormat1AreNotValid(t *testing.T) {
	var stored jsonObject
	err := json.Unmarshal([]byte(`{"oid": 16390, "kind": "table", "columns": [], "constraints": [
		{"name": "a", "kind": "foreign key", "fields": [1], "references": 16385, "referenced_fields": [1]},
		{"name": "b", "kind": "foreign key", "fields": [1], "references": 16385, "referenced_fields": [1], "rules": {"on_delete": "CASCADE", "deferrable": true}},
		{"name": "c", "kind": "check", "fields": [1], "expr": "x > 0"}]}`), &stored)
	if err != nil {
		t.Fatal(err)
	}
	structureTable(stored)
	migrated, err := json.Marshal(stored)
	if err != nil {
		t.Fatal(err)
	}
	table, err := decodeObject("table", migrated)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []schema.Rules{{NotValid: true}, {OnDelete: schema.Cascade, Deferrable: true, NotValid: true}, {}} {
		if c := table.(*schema.Table).Constraints[i]; !reflect.DeepEqual(c.Rules, want) {
			t.Errorf("constraint %s has %+v, want %+v", c.Name, c.Rules, want)
		}
	}
}
