package pgcatalog

import (
	"math"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/schema"
	"github.com/winnowdb/winnow/internal/stats"
	"github.com/winnowdb/winnow/internal/types"
	"github.com/winnowdb/winnow/internal/vector"
	"github.com/winnowdb/winnow/sketches"
)

func init() {
	table := []column{{"schema_name", types.Text}, {"table_name", types.Text}}
	name := []column{{"column_name", types.Text}}
	summary := []column{
		{"row_count", types.Int8}, {"null_count", types.Int8}, {"distinct_count", types.Int8}, {"min_value", types.Text}, {"max_value", types.Text},
		{"max_map_size", types.Int4}, {"epsilon", types.Float8}, {"max_error", types.Int8}, {"stale", types.Bool},
	}
	define(15002, winnowSchema, "column_stats", slices.Concat(table, name, summary), forEachColumn(addColumnStats))
	define(15003, winnowSchema, "partition_stats", slices.Concat(table, []column{{"partition", types.Text}}, name, summary), forEachColumn(addPartitionStats))
	define(15004, winnowSchema, "frequent_items", slices.Concat(table, name, []column{
		{"value", types.Text}, {"estimate", types.Int8}, {"lower_bound", types.Int8}, {"upper_bound", types.Int8},
	}), forEachColumn(addFrequentItems))
	define(15005, winnowSchema, "histogram", slices.Concat(table, name, []column{
		{"bucket", types.Int4}, {"low", types.Text}, {"high", types.Text}, {"row_count", types.Int8}, {"bar", types.Text},
	}), forEachColumn(addHistogram))

	// The lists of values are text[] where PostgreSQL has anyarray. They print alike.
	define(15006, catalogSchema, "pg_stats", []column{
		{"schemaname", types.Name}, {"tablename", types.Name}, {"attname", types.Name}, {"inherited", types.Bool},
		{"null_frac", types.Float4}, {"avg_width", types.Int4}, {"n_distinct", types.Float4},
		{"most_common_vals", statsTexts}, {"most_common_freqs", statsShares}, {"histogram_bounds", statsTexts}, {"correlation", types.Float4},
		{"most_common_elems", statsTexts}, {"most_common_elem_freqs", statsShares}, {"elem_count_histogram", statsShares},
	}, forEachColumn(addPostgresStats))
}

var (
	statsTexts, _  = types.ArrayOf(types.Text)
	statsShares, _ = types.ArrayOf(types.Float4)
)

// describedColumn is a column whose statistics are being listed.
type describedColumn struct {
	*Catalog
	table    *stats.Table
	position int
	*schema.Column
	out *vector.Batch
}

func forEachColumn(add func(describedColumn)) func(*Catalog, *vector.Batch) error {
	return func(c *Catalog, out *vector.Batch) error {
		for _, table := range c.Tables() {
			if !c.wants(table.Name, "table_name", "tablename") {
				continue
			}
			known := c.Statistics(table)
			for position := 0; known != nil && position < len(table.Columns); position++ {
				if column := &table.Columns[position]; c.wants(column.Name, "column_name", "attname") {
					add(describedColumn{c, known, position, column, out})
				}
			}
		}
		return nil
	}
}

func (d describedColumn) addRow(values ...types.Value) {
	d.out.AppendRow(append([]types.Value{text(d.table.Definition.Schema), text(d.table.Definition.Name)}, values...)...)
}

func (d describedColumn) show(value stats.Shown) types.Value {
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

func addColumnStats(d describedColumn) { d.addRow(d.summary(d.table.Column(d.position))...) }

func addPartitionStats(d describedColumn) {
	partitions := d.table.Partitions()
	for i, column := range d.table.PartitionColumns(d.position, partitions) {
		d.addRow(append([]types.Value{textOrNull(partitions[i].Name)}, d.summary(column)...)...)
	}
}

func addFrequentItems(d describedColumn) {
	for _, item := range d.table.Column(d.position).Frequent(stats.ErrorType(d.Settings()), math.MaxInt) {
		d.addRow(text(d.Name), d.show(item.Shown), types.IntValue(int64(item.Rows)), rounded(item.Low), rounded(item.High))
	}
}

const (
	histogramBuckets = 24
	barCharacters    = 40
	// postgresTarget is PostgreSQL's default_statistics_target.
	postgresTarget = 100
)

func addHistogram(d describedColumn) {
	buckets, most := d.table.Column(d.position).EqualWidth(histogramBuckets), 1.0
	for _, bucket := range buckets {
		most = max(most, bucket.Rows)
	}
	// Rounding the running total makes the counts add up.
	var before float64
	for i, bucket := range buckets {
		rows := math.Round(before+bucket.Rows) - math.Round(before)
		before += bucket.Rows
		d.addRow(text(d.Name), types.IntValue(int64(i+1)), d.show(bucket.Low), d.show(bucket.High), rounded(rows), text(bar(rows/most)))
	}
}

// bar draws a share in eighths of a character. Any share above zero shows.
func bar(share float64) string {
	eighths := int(math.Ceil(min(1, share) * barCharacters * 8))
	return strings.Repeat("█", eighths/8) + [...]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

func addPostgresStats(d describedColumn) {
	column := d.table.Column(d.position).Merged()
	if column.Rows == 0 {
		return
	}
	share := func(rows float64) types.Value { return types.FloatValue(float64(float32(rows / float64(column.Rows)))) }
	list := func(t types.Type, elements []types.Value) types.Value {
		if elements == nil {
			return types.Null
		}
		return types.PackArray(t, elements...)
	}
	var common, shares, bounds []types.Value
	for _, item := range column.Frequent(sketches.NoFalsePositives, postgresTarget) {
		if item.Rows > 1 && !item.Shortened {
			common, shares = append(common, d.show(item.Shown)), append(shares, share(item.Rows))
		}
	}
	if buckets := column.EqualDepth(postgresTarget); column.Distinct() > float64(len(common)+1) && len(buckets) > 0 {
		bounds = append(bounds, d.show(buckets[0].Low))
		for _, bucket := range buckets {
			bounds = append(bounds, d.show(bucket.High))
		}
		bounds = slices.Compact(bounds)
	}
	// PostgreSQL gives a number of values that grows with the table as a negative share of its rows.
	distinct := types.FloatValue(float64(float32(math.Round(column.Distinct()))))
	if column.Distinct() > float64(column.Rows)/10 {
		distinct = share(-column.Distinct())
	}
	d.addRow(text(d.Name), types.BoolValue(false), share(column.Nulls().Rows), rounded(column.Width()), distinct,
		list(statsTexts, common), list(statsShares, shares), list(statsTexts, bounds), types.Null, types.Null, types.Null, types.Null)
}
