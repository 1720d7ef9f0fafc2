package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// kind is a family of types that mix freely in an expression.
type kind string

const (
	integer   kind = "int"
	numeric   kind = "num"
	float     kind = "float"
	str       kind = "text"
	boolean   kind = "bool"
	date      kind = "date"
	timestamp kind = "ts"
	interval  kind = "interval"
)

// commonKinds repeats a kind as often as it should be picked.
var commonKinds = []kind{integer, integer, integer, integer, numeric, numeric, float, str, str, boolean, date, timestamp, interval}

var kinds = map[kind]struct {
	sqlType string
	// literals are small, so that no query overflows by chance. extremes are for expressions that may fail.
	literals, extremes []string
	// canonical gives equal values one spelling, so that it does not matter which of them a group or a sort keeps.
	canonical string
}{
	integer: {"int", []string{"1", "0", "2", "3", "(-1)", "5", "2::int8", "3::int2"},
		[]string{"2147483647", "(-2147483648)", "9223372036854775807", "(-9223372036854775808)", "32767::int2", "(-32768)::int2", "1000"}, "%s"},
	numeric: {"numeric", []string{"1.0", "0.5", "2.25", "(-1.5)", "0.00", "3::numeric", "2.5"},
		[]string{"'NaN'::numeric", "'Infinity'::numeric", "1e20", "0.000001", "99999999999999999.99", "9223372036854775807.5"}, "(%s)::numeric(20,2)"},
	float: {"float8", []string{"1::float8", "0::float8", "0.5::float8", "(-2.25)::float8", "3::float4"},
		[]string{"'NaN'::float8", "'-Infinity'::float8", "1e308::float8", "1e-308::float8", "0.1::float4", "'-0'::float8", "3e38::float4"}, "(round(%s * 4) / 4 + 0)"},
	str: {"text", []string{"'a'::text", "''::text", "'ab'::text", "'B'::varchar", "'a b'::text", "'é'::text", "'b '::text"},
		[]string{"'12'::text", "' 1.5 '::text", "'2020-02-30'::text", "'t'::text", "'%a_'::text", `'\'::text`, "'a  '::char(4)"}, "(%s)::text"},
	boolean: {"bool", []string{"true", "false"}, nil, "%s"},
	date: {"date", []string{"date '2020-01-31'", "date '2020-02-29'", "date '1999-12-31'", "date '2020-02-01'"},
		[]string{"date 'infinity'", "date '0001-01-01'", "date '0044-03-15 BC'"}, "%s"},
	timestamp: {"timestamp", []string{"timestamp '2020-01-31'", "timestamp '2020-02-29 12:30:00'", "timestamptz '1999-12-31 23:59:59.5+00'"},
		[]string{"timestamp '-infinity'", "timestamp '294276-12-31 23:59:59'"}, "%s"},
	interval: {"interval", []string{"interval '1 day'", "interval '2 hours'", "interval '1 mon'", "interval '-90 minutes'", "interval '0'"},
		[]string{"interval '178000000 years'", "interval '1 mon -30 days'", "interval '0.000001 s'"}, "justify_interval(%s)"},
}

var tableNames = []string{"t1", "t2", "t3", "t4"}

// tableColumns are those of every table, after its key.
var tableColumns = []struct {
	name, sqlType string
	kind          kind
}{
	{"a", "int", integer}, {"b", "int", integer}, {"s", "smallint", integer}, {"g", "bigint", integer},
	{"n", "numeric(8,2)", numeric}, {"f", "float8", float}, {"r", "real", float},
	{"t", "text", str}, {"v", "varchar(5)", str}, {"c", "char(3)", str},
	{"p", "bool", boolean}, {"d", "date", date}, {"ts", "timestamp", timestamp}, {"tz", "timestamptz", timestamp}, {"iv", "interval", interval},
}

// winnowOnly comes before the end of a statement that PostgreSQL is not to see.
const winnowOnly = " /* Winnow only */ "

var layouts = []string{"", "WITH (sort_by='a,d', page_rows=128)", "PARTITION BY LIST (b)", "PARTITION BY LIST (p, date_trunc('year', ts)) WITH (sort_by='t')"}

const largeRows = 5000

// tableStatements makes small tables with many NULLs and repeats. The last may be empty.
func tableStatements(dataset uint64, large bool) []string {
	g := &generator{Rand: rand.New(rand.NewPCG(dataset, 0))}
	statements := []string{"DROP SCHEMA IF EXISTS querygen CASCADE", "CREATE SCHEMA querygen", "SET search_path = querygen"}
	definitions := []string{"id int PRIMARY KEY"}
	for _, c := range tableColumns {
		definitions = append(definitions, c.name+" "+c.sqlType)
	}
	for i, rowCount := range []int{12, 8, 5, g.IntN(3)} {
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s (%s)", tableNames[i], strings.Join(definitions, ", "))+winnowOnly+pick(g, layouts))
		if large && i == 0 {
			rowCount = largeRows
		}
		var rows []string
		for id := range rowCount {
			cells := []string{fmt.Sprint(id)}
			for _, c := range tableColumns {
				switch {
				case g.oneIn(4):
					cells = append(cells, "NULL")
				case rowCount == largeRows && (c.name == "a" || c.name == "g" || c.name == "n" || c.name == "v"):
					cells = append(cells, fmt.Sprint(g.IntN(300)))
				default:
					cells = append(cells, pick(g, kinds[c.kind].literals))
				}
			}
			rows = append(rows, "("+strings.Join(cells, ", ")+")")
		}
		if len(rows) > 0 {
			statements = append(statements, fmt.Sprintf("INSERT INTO %s VALUES %s", tableNames[i], strings.Join(rows, ", ")))
		}
	}
	return statements
}
