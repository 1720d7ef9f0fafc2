package metastore

import (
	"encoding"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

var (
	valuesFormat = frame.Format{Kind: 'v', Version: 1} // values
	rowFormat    = frame.Format{Kind: 'r', Version: 1} // pairs of field id and value
	boundsFormat = frame.Format{Kind: 'b', Version: 1} // for each field: its id, counts, kind, minimum and maximum
	bitmapFormat = frame.Format{Kind: 'm', Version: 1} // a roaring bitmap in its portable form
)

const (
	roleKind         = "role"
	databaseKind     = "database"
	namespaceKind    = "schema"
	typeKind         = "type"
	collationKind    = "collation"
	routineKind      = "function"
	extensionKind    = "extension"
	subscriptionKind = "subscription"
)

// storedTable adds to a definition the values that JSON cannot hold.
type storedTable struct {
	*schema.Table
	Missing map[schema.FieldID][]byte `json:"missing,omitempty"`
}

func encodeObject(object schema.Object) (kind string, definition []byte, err error) {
	switch object := object.(type) {
	case *schema.Database:
		kind = databaseKind
	case *schema.Role:
		kind = roleKind
	case *schema.Namespace:
		kind = namespaceKind
	case *schema.Type:
		kind = typeKind
	case *schema.Collation:
		kind = collationKind
	case *schema.Routine:
		kind = routineKind
	case *schema.Subscription:
		kind = subscriptionKind
	case *schema.Extension:
		kind = extensionKind
	case *schema.Table:
		stored := storedTable{object, map[schema.FieldID][]byte{}}
		for _, column := range object.Columns {
			if column.Missing != nil {
				stored.Missing[column.Field] = encodeValues([]types.Value{*column.Missing})
			}
		}
		definition, err = json.Marshal(stored)
		return string(object.Kind), definition, err
	default:
		return "", nil, fmt.Errorf("%T: %w", object, errUnknownKind)
	}
	definition, err = json.Marshal(object)
	return kind, definition, err
}

func decodeObject(kind string, definition []byte) (schema.Object, error) {
	switch kind {
	case roleKind:
		role := new(schema.Role)
		return role, json.Unmarshal(definition, role)
	case databaseKind:
		database := new(schema.Database)
		return database, json.Unmarshal(definition, database)
	case namespaceKind:
		namespace := new(schema.Namespace)
		return namespace, json.Unmarshal(definition, namespace)
	case typeKind:
		defined := new(schema.Type)
		return defined, json.Unmarshal(definition, defined)
	case routineKind:
		routine := new(schema.Routine)
		return routine, json.Unmarshal(definition, routine)
	case subscriptionKind:
		subscription := new(schema.Subscription)
		return subscription, json.Unmarshal(definition, subscription)
	case extensionKind:
		extension := new(schema.Extension)
		return extension, json.Unmarshal(definition, extension)
	case collationKind:
		collation := new(schema.Collation)
		return collation, json.Unmarshal(definition, collation)
	case string(schema.Composite), string(schema.Partition), string(schema.Managed), string(schema.View), string(schema.Sequence), string(schema.Foreign):
		return decodeTable(schema.Kind(kind), definition)
	}
	return nil, errUnknownKind
}

var errUnknownKind = errors.New("this build of Winnow knows no such kind of object")

func decodeTable(kind schema.Kind, definition []byte) (schema.Object, error) {
	stored := storedTable{Table: new(schema.Table)}
	if err := json.Unmarshal(definition, &stored); err != nil {
		return nil, err
	}
	if stored.Table == nil || stored.Kind != kind {
		return nil, fmt.Errorf("%w: the definition is of another kind", frame.ErrCorrupt)
	}
	for i, column := range stored.Columns {
		if data, ok := stored.Missing[column.Field]; ok {
			values, err := decodeValues(data)
			if err != nil || len(values) != 1 {
				return nil, fmt.Errorf("%w: the missing value of column %q", frame.ErrCorrupt, column.Name)
			}
			stored.Columns[i].Missing = &values[0]
		}
	}
	return stored.Table, nil
}

func encodeValues(values []types.Value) []byte {
	data := valuesFormat.Start()
	for _, value := range values {
		data = snapshot.AppendValue(data, value)
	}
	return frame.Seal(data)
}

func decodeValues(data []byte) (values []types.Value, err error) {
	r, err := valuesFormat.Open(data)
	if err != nil {
		return nil, err
	}
	for r.Len() > 0 {
		values = append(values, snapshot.ReadValue(r))
	}
	return values, r.Close()
}

func encodeRow(b *snapshot.Batch, row int) []byte {
	const usualValueBytes = 16
	data := slices.Grow(rowFormat.Start(), usualValueBytes*len(b.Fields))
	for i, field := range b.Fields {
		data = snapshot.AppendValue(binary.AppendUvarint(data, uint64(field)), b.Data.Columns[i].Value(row))
	}
	return frame.Seal(data)
}

// decodeRow returns a value for each column that the table now has.
func decodeRow(table *schema.Table, data []byte) ([]types.Value, error) {
	r, err := rowFormat.Open(data)
	if err != nil {
		return nil, err
	}
	stored := make(map[schema.FieldID]types.Value, len(table.Columns))
	for r.Len() > 0 {
		field := schema.FieldID(r.Uvarint())
		stored[field] = snapshot.ReadValue(r)
	}
	values := make([]types.Value, len(table.Columns))
	for i, column := range table.Columns {
		var ok bool
		if values[i], ok = stored[column.Field]; !ok {
			values[i] = column.MissingValue()
		}
	}
	return values, r.Close()
}

func encodeBounds(columns []snapshot.FileColumn) []byte {
	data := boundsFormat.Start()
	for i := range columns {
		data = snapshot.AppendBounds(data, &columns[i])
	}
	return frame.Seal(data)
}

func decodeBounds(data []byte, rows int64) (columns []snapshot.FileColumn, err error) {
	r, err := boundsFormat.Open(data)
	if err != nil {
		return nil, err
	}
	for r.Len() > 0 {
		columns = append(columns, snapshot.ReadBounds(r, rows))
	}
	return columns, r.Close()
}

// bitmap is a pointer to a roaring bitmap of either width.
type bitmap[T any] interface {
	*T
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// encodeBitmap returns NULL for no bitmap.
func encodeBitmap[T any, P bitmap[T]](w *writer, set P) []byte {
	if set == nil {
		return nil
	}
	data, err := set.MarshalBinary()
	w.fail(err)
	return frame.Seal(append(bitmapFormat.Start(), data...))
}

func decodeBitmap[T any, P bitmap[T]](data []byte) (P, error) {
	if data == nil {
		return nil, nil
	}
	r, err := bitmapFormat.Open(data)
	if err != nil {
		return nil, err
	}
	set := P(new(T))
	return set, set.UnmarshalBinary(r.Take(r.Len()))
}
