package pgcatalog

import (
	"math"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sketches"
)

func init() {
	const (
		table   = "schema_name text, table_name text, "
		path    = ", path text"
		summary = `column_name text, row_count int8, null_count int8, distinct_count int8, min_value text, max_value text,
			max_map_size int4, epsilon float8, max_error int8, stale bool`
	)
	define(15002, "winnow.column_stats", table+summary+path, forEachPath(addColumnStats, addPathStats))
	define(15003, "winnow.partition_stats", table+"partition text, "+summary, forEachColumn(addPartitionStats))
	define(15004, "winnow.frequent_items", table+"column_name text, value text, estimate int8, lower_bound int8, upper_bound int8"+path,
		forEachPath(addFrequentItems, addPathItems))
	define(15005, "winnow.histogram", table+"column_name text, bucket int4, low text, high text, row_count int8, bar text"+path,
		forEachPath(addHistogram, addPathHistogram))
}

// describedColumn is a column whose statistics are being listed.
type describedColumn struct {
	*listing
	table    *stats.Table
	position int
	*schema.Column
}

func forEachColumn(add func(describedColumn)) func(*listing) {
	return func(l *listing) {
		for _, table := range l.contents().relations {
			if !table.HasFiles() && !table.IsWritten() || !l.wants(table.Name, "table_name", "tablename") || l.isOthersTemporary(table) || !l.Rights().MayRead(table) {
				continue
			}
			table = table.Stored(l.ByOID)
			known := l.Statistics(table)
			for position := 0; known != nil && position < len(table.Columns); position++ {
				if column := &table.Columns[position]; l.wants(column.Name, "column_name", "attname") && known.Describes(position) {
					add(describedColumn{l, known, position, column})
				}
			}
		}
	}
}

func (d describedColumn) addRow(values ...types.Value) {
	d.add(append([]types.Value{text(d.table.Definition.Schema), text(d.table.Definition.Name)}, values...)...)
}

func (d describedColumn) show(value stats.Shown) types.Value {
	if d.Leaf != nil && d.Type == types.JSONB && !value.Shortened {
		return text(string(jsonb.Value(value.Value.Bytes).AppendUnquoted(nil)))
	}
	if d.Leaf != nil && d.Type == types.Bool {
		return text(strconv.FormatBool(value.Value.IsTrue()))
	}
	return text(value.Text(&d.Settings().Format, d.Type))
}

func rounded(f float64) types.Value { return types.IntValue(int64(math.Round(f))) }

func (d describedColumn) summary(column *stats.Column) []types.Value {
	stale, least, greatest := column.Stale(), types.Null, types.Null
	column = column.Merged()
	if low, high, ok := column.Extremes(); ok {
		least, greatest = d.show(low), d.show(high)
	}
	return []types.Value{
		text(d.Name), types.IntValue(column.Rows), rounded(column.Nulls().Rows), rounded(column.Distinct()), least, greatest,
		types.IntValue(int64(column.MapSize())), types.FloatValue(sketches.Epsilon(column.MapSize())), types.IntValue(column.MaxError()), types.BoolValue(stale),
	}
}

func addColumnStats(d describedColumn) {
	d.addRow(append(d.summary(d.table.Column(d.position)), types.Null)...)
}

func addPartitionStats(d describedColumn) {
	if d.table.Definition.Only != nil {
		return // its root lists it
	}
	partitions, nameOf := d.table.Partitions(), snapshot.PartitionNames(d.table.Definition)
	for i, column := range d.table.PartitionColumns(d.position, partitions) {
		d.addRow(append([]types.Value{textOrNull(nameOf(partitions[i]))}, d.summary(column)...)...)
	}
}

func addFrequentItems(d describedColumn) {
	for _, item := range d.table.Column(d.position).Frequent(stats.ErrorType(d.Settings()), math.MaxInt) {
		d.addRow(text(d.Name), d.show(item.Shown), types.IntValue(int64(item.Rows)), rounded(item.Low), rounded(item.High), d.path())
	}
}

const (
	histogramBuckets = 24
	barCharacters    = 40
)

func addHistogram(d describedColumn) { addPathHistogram([]describedColumn{d}) }

// addPathHistogram gives the buckets of one form after another.
func addPathHistogram(forms []describedColumn) {
	var buckets []stats.Bucket
	var owners []describedColumn
	most := 1.0
	for _, d := range forms {
		for _, bucket := range d.table.Column(d.position).EqualWidth(histogramBuckets) {
			buckets, owners, most = append(buckets, bucket), append(owners, d), max(most, bucket.Rows)
		}
	}
	// Rounding the running total makes the counts add up.
	var before float64
	for i, bucket := range buckets {
		d, rows := owners[i], math.Round(before+bucket.Rows)-math.Round(before)
		before += bucket.Rows
		d.addRow(text(d.Name), types.IntValue(int64(i+1)), d.show(bucket.Low), d.show(bucket.High), rounded(rows), text(bar(rows/most)), d.path())
	}
}

// bar draws a share in eighths of a character. Any share above zero shows.
func bar(share float64) string {
	eighths := int(math.Ceil(min(1, share) * barCharacters * 8))
	return strings.Repeat("█", eighths/8) + [...]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
