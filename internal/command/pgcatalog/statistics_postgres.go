package pgcatalog

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sketches"
)

// postgresTarget is PostgreSQL's default_statistics_target.
const postgresTarget = 100

// The kinds of pg_statistic's slots.
const (
	commonValuesKind = 1
	histogramKind    = 2
)

// The lists of values are text[] where PostgreSQL has anyarray. They print alike.
func init() {
	define(15006, "pg_stats", `schemaname, tablename, attname, inherited bool = f, null_frac float4, avg_width int4, n_distinct float4,
		most_common_vals text[], most_common_freqs float4[], histogram_bounds text[], correlation float4 = null,
		most_common_elems text[] = null, most_common_elem_freqs float4[] = null, elem_count_histogram float4[] = null`, forEachColumn(func(d describedColumn) {
		if s, ok := d.forPostgres(); ok {
			d.addRow(text(d.Name), s.nullShare, s.width, s.distinct, s.common, s.commonShares, s.bounds)
		}
	}))
	define(2619, "pg_statistic", `starelid oid, staattnum int2, stainherit bool = f, stanullfrac float4, stawidth int4, stadistinct float4,
		stakind1 int2, stakind2 int2, stakind3 int2 = 0, stakind4 int2 = 0, stakind5 int2 = 0,
		staop1 oid, staop2 oid, staop3 oid = 0, staop4 oid = 0, staop5 oid = 0,
		stacoll1 oid, stacoll2 oid, stacoll3 oid = 0, stacoll4 oid = 0, stacoll5 oid = 0,
		stanumbers1 float4[], stanumbers2 float4[] = null, stanumbers3 float4[] = null, stanumbers4 float4[] = null, stanumbers5 float4[] = null,
		stavalues1 text[], stavalues2 text[], stavalues3 text[] = null, stavalues4 text[] = null, stavalues5 text[] = null`, forEachColumn(func(d describedColumn) {
		if s, ok := d.forPostgres(); ok {
			t, collation := d.Type.Bare(), num(collationOID(d.EffectiveCollation()))
			d.add(num(d.table.Definition.OID), num(d.Field), s.nullShare, s.width, s.distinct,
				num(pick(s.common.Null, 0, commonValuesKind)), num(pick(s.bounds.Null, 0, histogramKind)),
				num(comparisonOID("=", t)), num(comparisonOID("<", t)), collation, collation, s.commonShares, s.common, s.bounds)
		}
	}))
}

// postgresStats is a column's sketches in the terms of PostgreSQL's ANALYZE.
type postgresStats struct {
	nullShare, width, distinct, common, commonShares, bounds types.Value
}

func (d describedColumn) forPostgres() (_ postgresStats, ok bool) {
	column := d.table.Column(d.position).Merged()
	if column.Rows == 0 {
		return postgresStats{}, false
	}
	share := func(rows float64) types.Value { return types.FloatValue(float64(float32(rows / float64(column.Rows)))) }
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
	if live := float64(max(1, column.LikelyRows())); column.Distinct() > live/10 {
		distinct = types.FloatValue(float64(float32(-min(1, column.Distinct()/live))))
	}
	return postgresStats{share(column.Nulls().Rows), rounded(column.Width()), distinct,
		list(types.TextOID, common), list(types.Float4OID, shares), list(types.TextOID, bounds)}, true
}
