package iceberg

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Key is a partition expression whose value tells a transform of one column.
type Key struct {
	// At is its place among the values of a partition, and Type is that of its value.
	At   int
	Type types.Type
	// Column is a position in the table.
	Column int
	// Transform is Identity or, for a date or a timestamp that lies in the same period as the column's value, that period.
	Transform Transform
}

// partitionKey is a field of the spec. Its form is that of the transform's result.
type partitionKey struct {
	Key
	form Form
}

// IsFinerThan compares two of Identity and the transforms of time.
func (t Transform) IsFinerThan(other Transform) bool {
	order := []Transform{Identity, Hour, Day, Month, Year}
	return slices.Index(order, t) < slices.Index(order, other)
}

// partitionBy fills in the spec. A column gets only its finest key, since Java's library takes a second for redundant.
func (l *Layout) partitionBy(table *schema.Table, keys []Key) {
	for _, key := range keys {
		field := partitionKey{key, FormOf(types.Int4)}
		switch key.Transform {
		case Identity:
			field.form = l.Forms[key.Column]
		case Day:
			field.form = FormOf(types.Date)
		}
		switch same := slices.IndexFunc(l.keys, func(k partitionKey) bool { return k.Column == key.Column }); {
		case key.Type.IsArray() || !field.form.partitions():
		case same < 0:
			l.keys = append(l.keys, field)
		case key.Transform.IsFinerThan(l.keys[same].Transform):
			l.keys[same] = field
		}
	}
	for i, key := range l.keys {
		source := l.Schema.Fields[key.Column]
		l.Spec.Fields = append(l.Spec.Fields, PartitionField{
			SourceID: source.ID, ID: FirstPartitionFieldID + int32(i), Name: l.partitionName(table, source, key.Transform), Transform: key.Transform,
		})
	}
}

var avroName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// partitionName returns one that Avro allows. Only a column's identity may have the name of a column.
func (l *Layout) partitionName(table *schema.Table, source Field, transform Transform) string {
	name := source.Name
	if !avroName.MatchString(name) {
		name = fmt.Sprint("column_", source.ID)
	} else if transform == Identity {
		return name
	}
	if transform != Identity {
		name += "_" + string(transform)
	}
	for ; ; name += "_" {
		if _, taken := table.Position(name); !taken && !slices.ContainsFunc(l.Spec.Fields, func(f PartitionField) bool { return f.Name == name }) {
			return name
		}
	}
}

// valueIn returns the field's value in a partition.
func (k partitionKey) valueIn(partition []types.Value) types.Value {
	value := partition[k.At]
	if value.Null || k.Transform == Identity {
		return value
	}
	date, clock := value.Int, int64(0)
	if k.Type.Base != types.DateOID {
		date, clock = types.SplitTimestamp(value.Int)
	}
	year, month, _ := types.Civil(date)
	switch k.Transform {
	case Year:
		return types.IntValue(int64(year - epochYear))
	case Month:
		return types.IntValue(int64(year-epochYear)*monthsPerYear + int64(month-1))
	case Hour:
		return types.IntValue((date+epochDays)*24 + clock/types.MicrosPerHour)
	}
	return types.IntValue(date)
}

func (k partitionKey) single(value types.Value) ([]byte, error) {
	data, fits := k.form.Append([]byte{}, value)
	if !fits {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "a partition by %s has the value %s, which Iceberg cannot hold", k.Transform, types.Format(nil, k.form.own, value))
	}
	return data, nil
}
