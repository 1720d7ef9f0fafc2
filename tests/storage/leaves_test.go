package storage_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

var documentSeeds = flag.Int("document-seeds", 2, "how many tables of random documents to query")

// The values that a path of each sort has. They lie close together, and on both sides of every limit of a leaf.
var jsonSorts = [][]string{
	{`0`, `1`, `2`, `-1`, `7`, `100`, `40000`},
	{`1`, `3000000000`, `9007199254740993`, `9223372036854775807`, `-9223372036854775808`},
	{`1.0`, `1.00`, `1.5`, `1.50`, `0.1`, `-2.25`, `0.0`, `7.000`, `0.30000000000000004`, `123456789.123456`},
	{`12`, `12.5`, `0.25`, `-3.125`, `999999999999999.5`, `9223372036854775807`},
	{`1`, `1.0`, `2`, `2.5`, `9223372036854775808`, `0.10000000000000001`, `1e30`, `1e-50`, `null`},
	{`"x"`, `"y"`, `""`, `"1"`, `"1.0"`, `"true"`, `"null"`, `"a"`, `"é\"\n"`},
	{`"1"`, `"2"`, `" 7"`, `7`, `100`},
	{`true`, `false`, `null`},
	{`1`, `2`, `null`},
	{`"2024-03-01T10:00:00Z"`, `"2024-03-01T23:59:59.999999Z"`, `"2024-03-02 00:00:00+00:00"`, `"2023-12-31T23:00:00.1234567Z"`},
	{`"2024-03-01T10:00:00Z"`, `"2024-03-01T23:30:00-08:00"`, `"2024-03-02T00:30:00+0530"`, `"2024-03-10T02:30:00"`, `"2024-11-03 01:30:00"`, `"2024-02-29"`},
	{`"2024-03-01"`, `"2024-03-01T10:00:00"`, `"2024-03-01T24:00:00"`, `"March 2, 2024"`, `"2024-03-01T23:59:59.9999999"`, `null`},
	{`[]`, `["x"]`, `["x", "y", "x"]`, `["a", 1]`, `[1.0, 2, null]`, `[true]`},
	{`["x"]`, `[["x"]]`, `[{"a": 1}, "y"]`, `[1, [2]]`, `"x"`, `{"0": "x"}`},
	{`{}`, `{"a": 1}`, `{"a": {"b": "x"}, "x": null}`, `null`},
}

var jsonKeys = []string{"a", "b", "x", "a.b", "0", ""}

// documents draws documents whose shape drifts, and expressions of them.
type documents struct {
	*rand.Rand
	// sorts has those of the values at each path of one or two keys. One without any leads on.
	sorts map[string][]int
}

func (d *documents) drift(share float64) {
	for _, outer := range jsonKeys {
		for _, path := range append([]string{outer}, outer+"/a", outer+"/b", outer+"/0") {
			if _, known := d.sorts[path]; !known || d.Float64() < share {
				count := oneOf(d.Rand, 1, 1, 1, 2)
				if path == outer && d.IntN(3) == 0 {
					count = 0
				}
				d.sorts[path] = d.Perm(len(jsonSorts))[:count]
			}
		}
	}
}

func (d *documents) object(prefix string, keys ...string) string {
	var members []string
	for _, key := range keys {
		switch sorts := d.sorts[prefix+key]; {
		case d.IntN(5) == 0 && key != "a":
		case len(sorts) == 0:
			members = append(members, strconv.Quote(key)+": "+d.object(key+"/", "a", "b", "0"))
		default:
			members = append(members, strconv.Quote(key)+": "+oneOf(d.Rand, jsonSorts[oneOf(d.Rand, sorts...)]...))
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (d *documents) anyValue() string { return oneOf(d.Rand, oneOf(d.Rand, jsonSorts...)...) }

func (d *documents) tags() string {
	return oneOf(d.Rand, `'{}'`, `'{x}'`, `'{x,y}'`, `'{y,NULL}'`, `'{{a,x},{b,b}}'`, `'{""}'`, `'{z}'`, `'{NULL}'`)
}

func (d *documents) numbers() string {
	return oneOf(d.Rand, `'{}'`, `'{1}'`, `'{1.0,2}'`, `'{NaN,NULL}'`, `'{2.50}'`)
}

// load inserts rows. If it is untidy, some documents are no objects, and some have keys that are data.
func (d *documents) load(first, count int, untidy bool) string {
	rows := make([]string, count)
	for i := range rows {
		document := d.object("", jsonKeys...)
		if untidy && document != "{}" {
			document = oneOf(d.Rand, document, document, d.anyValue(), fmt.Sprintf(`{"user%d": 1, %s`, i, document[1:]))
		}
		document, tags := literal(document), d.tags()
		if d.IntN(40) == 0 {
			document, tags = "NULL", "NULL"
		}
		rows[i] = fmt.Sprintf("(%d, %s, %s, %s)", first+i, document, tags, d.numbers())
	}
	return "INSERT INTO t (id, doc, tags, numbers) VALUES " + strings.Join(rows, ", ")
}

func (d *documents) path() []string {
	return oneOf(d.Rand, []string{oneOf(d.Rand, jsonKeys...)}, []string{oneOf(d.Rand, jsonKeys...)}, []string{oneOf(d.Rand, jsonKeys...), oneOf(d.Rand, "a", "b", "0")},
		[]string{oneOf(d.Rand, "user7", "absent", "a", "b"), "a", "b"}[:1+d.IntN(3)])
}

// valueAt mostly draws one that the path may have.
func (d *documents) valueAt(path []string) string {
	if sorts := d.sorts[strings.Join(path, "/")]; len(sorts) > 0 && d.IntN(4) > 0 {
		return oneOf(d.Rand, jsonSorts[oneOf(d.Rand, sorts...)]...)
	}
	return d.anyValue()
}

func (d *documents) extract(path []string, asText bool) string {
	keys, last, suffix := make([]string, len(path)), "", ""
	for i, key := range path {
		keys[i] = literal(key)
	}
	if asText {
		last, suffix = ">", "_text"
	}
	arrows := strings.Join(append([]string{"doc"}, keys[:len(keys)-1]...), "->") + "->" + last + keys[len(keys)-1]
	subscripts := "doc[" + strings.Join(keys, "][") + "]"
	if asText {
		subscripts = "(" + subscripts + " #>> '{}')"
	}
	list := strings.Join(keys, ", ")
	return "(" + oneOf(d.Rand, arrows, arrows, subscripts, "doc #>"+last+" ARRAY["+list+"]", "jsonb_extract_path"+suffix+"(doc, "+list+")") + ")"
}

func (d *documents) operator() string { return oneOf(d.Rand, "=", "=", "<>", "<", "<=", ">", ">=") }

func (d *documents) jsonpath(path []string) string {
	steps := ""
	for _, key := range path {
		steps += "." + strconv.Quote(key)
	}
	test := func(subject string) string {
		value := d.valueAt(path)
		if strings.ContainsAny(value[:1], "[{") {
			value = oneOf(d.Rand, `"x"`, "1", "null")
		}
		return subject + " " + oneOf(d.Rand, "==", "==", "!=", "<", ">=") + " " + value
	}
	each, mode := oneOf(d.Rand, "", "", "[*]"), oneOf(d.Rand, "", "", "strict ")
	return oneOf(d.Rand,
		"doc @? "+literal(mode+"$"+steps+each),
		"doc @? "+literal(mode+"$"+steps+each+" ? ("+test("@")+")"),
		"doc @? "+literal(mode+"$"+steps+each+" ? ("+test("@")+oneOf(d.Rand, " && ", " || ")+test("@")+")"),
		"doc @? "+literal(mode+"$ ? ("+oneOf(d.Rand, test("@"+steps+each), "exists(@"+steps+")", "!exists(@"+steps+")")+").a"),
		"doc @@ "+literal(mode+test("$"+steps+each)),
		"doc @@ "+literal(mode+oneOf(d.Rand, test("$"+steps), "!exists($"+steps+")")+oneOf(d.Rand, " && ", " || ")+"exists($.b)"))
}

// condition draws one that cannot fail.
func (d *documents) condition() string {
	path := d.path()
	value := d.valueAt(path)
	text, part := literal(strings.Trim(value, `"`)), value
	for _, key := range slices.Backward(path) {
		part = "{" + strconv.Quote(key) + ": " + part + "}"
	}
	document := oneOf(d.Rand, "doc", d.extract(path, false))
	return oneOf(d.Rand,
		d.extract(path, true)+" "+d.operator()+" "+text,
		d.extract(path, true)+oneOf(d.Rand, " IN", " NOT IN")+" ("+text+", '1', 'true')",
		d.extract(path, false)+" "+d.operator()+" "+literal(value),
		d.extract(path, false)+" IN ("+literal(value)+", '1.0', 'null')",
		d.extract(path, d.IntN(2) == 0)+oneOf(d.Rand, " IS NULL", " IS NOT NULL"),
		"jsonb_typeof("+document+") "+oneOf(d.Rand, "=", "<>")+" "+oneOf(d.Rand, "'number'", "'string'", "'null'", "'array'", "'x'"),
		"doc @> "+literal(part), literal(part)+"::jsonb <@ doc", d.extract(path, false)+" @> "+literal(value),
		document+" ? "+literal(oneOf(d.Rand, jsonKeys...)), document+oneOf(d.Rand, " ?| ", " ?& ")+d.tags(),
		d.jsonpath(path), d.jsonpath(path),
		"tags "+oneOf(d.Rand, "@>", "&&", "<@")+" "+d.tags(), oneOf(d.Rand, "'x'", "'z'", "''")+oneOf(d.Rand, " = ANY", " <> ALL")+" (tags)",
		oneOf(d.Rand, "numbers "+oneOf(d.Rand, "@>", "&&")+" "+d.numbers(), "2.5 = ANY (numbers)"))
}

// cast draws a cast, which may fail, and a constant of its type.
func (d *documents) cast(path []string) (value, constant string) {
	sample := d.valueAt(path)
	switch {
	case strings.HasPrefix(sample, `"202`):
		return d.extract(path, true) + oneOf(d.Rand, "::timestamptz", "::timestamp", "::date"), oneOf(d.Rand, "'2024-03-01 10:00'", "'2024-03-02'")
	case sample == "true" || sample == "false":
		return d.extract(path, d.IntN(2) == 0) + "::bool", sample
	}
	return d.extract(path, d.IntN(2) == 0) + oneOf(d.Rand, "::int2", "::int", "::int8", "::numeric", "::numeric", "::float8", "::numeric(30,1)", "::float4"),
		oneOf(d.Rand, "1", "1.5", "7", "0.1", "0.10000000000000000001", "0.3", "9007199254740992", "1e400", "2::float8", "'NaN'::numeric")
}

// query also returns its condition, if it is a filter that cannot fail.
func (d *documents) query() (sql, filter string) {
	path := d.path()
	cast, constant := d.cast(path)
	value := oneOf(d.Rand, cast, d.extract(path, true), d.extract(path, false), "jsonb_typeof("+d.extract(path, false)+")")
	number := d.extract(path, true) + "::numeric"
	if d.IntN(2) == 0 {
		filter = oneOf(d.Rand, d.condition(), d.condition(), "NOT ("+d.condition()+")", "("+d.condition()+")"+oneOf(d.Rand, " AND ", " OR ")+"("+d.condition()+")")
		return "SELECT count(*), sum(id) FROM t WHERE " + filter, filter
	}
	return oneOf(d.Rand,
		"SELECT id, "+value+" FROM t ORDER BY id",
		"SELECT id, "+d.condition()+" FROM t ORDER BY id",
		"SELECT count(*), sum(id) FROM t WHERE "+cast+" "+d.operator()+" "+constant,
		"SELECT count(*), sum(id) FROM t WHERE "+cast+" "+d.operator()+" "+constant,
		"SELECT min(id), count(*) FROM t GROUP BY "+value+" ORDER BY 1",
		"SELECT id % 50, sum("+number+"), avg("+number+") FILTER (WHERE id > 20) FROM t GROUP BY ROLLUP (id % 50) ORDER BY 1",
		"SELECT count(DISTINCT "+value+"), count("+value+") FROM t",
		"SELECT id, "+value+" FROM t ORDER BY 2 "+oneOf(d.Rand, "", "DESC", "DESC NULLS LAST")+", id LIMIT 5",
		"SELECT id, CASE WHEN jsonb_typeof("+d.extract(path, false)+") = 'number' THEN "+d.extract(path, true)+"::numeric END FROM t ORDER BY id",
		"SELECT n, "+value+", "+d.condition()+" FROM generate_series(-3, 30) n LEFT JOIN t ON id = n ORDER BY n",
		"SELECT id, doc->>'a', doc ? 'b' FROM (SELECT id, "+d.extract(path, false)+" AS doc FROM t ORDER BY id OFFSET 1) s ORDER BY id",
		"SELECT count(*), sum(id) FROM t JOIN (VALUES ('1'), ('x'), ('1.0')) v (text) ON text = "+d.extract(path, true)), ""
}

var scanEstimate = regexp.MustCompile(`Estimate: (\d+)\.\.(\d+) rows`)

// compare holds random queries against the same without leaves, and the bounds of their estimates against the truth.
func (d *documents) compare(t *testing.T, stage string, with, without *pgconn.PgConn) (answered int) {
	t.Helper()
	const queries = 60
	for range queries {
		sql, filter := d.query()
		want, wantErr := servertest.Query(without, sql)
		got, err := servertest.Query(with, sql)
		// Which row's error comes first is not promised.
		if class := func(err error) string { return (servertest.SQLState(err) + "  ")[:2] }; class(err) != class(wantErr) || err == nil && !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%s: %s\ngives %.300v, %v\nwithout leaves %.300v, %v", stage, sql, fmt.Sprint(got), err, fmt.Sprint(want), wantErr)
		}
		if err != nil {
			continue
		}
		if answered++; filter != "" {
			plan := fmt.Sprint(servertest.Exec(t, with, "EXPLAIN VERBOSE SELECT FROM t WHERE "+filter))
			var low, high, rows int
			if _, err := fmt.Sscan(strings.Join(append(scanEstimate.FindStringSubmatch(plan)[1:], got[0][0]), " "), &low, &high, &rows); err != nil || rows < low || rows > high {
				t.Fatalf("%s: %s has %d rows, but %s", stage, filter, rows, plan)
			}
		}
	}
	return answered
}

func TestLeavesChangeNoAnswer(t *testing.T) {
	for seed := range *documentSeeds {
		d, server := &documents{rand.New(rand.NewPCG(uint64(seed), 18)), map[string][]int{}}, servertest.Start(t)
		with, without := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
		zone := "SET timezone = " + oneOf(d.Rand, "'UTC'", "'America/New_York'")
		servertest.Exec(t, with, zone)
		servertest.Exec(t, without, zone+"; SET winnow.disabled_rules = 'read_leaves'; SET winnow.index_pruning = off")
		servertest.Exec(t, with, "CREATE TABLE t (id int, doc jsonb, tags text[], numbers numeric[]) WITH (page_rows = 16, row_group_rows = 256)")
		d.drift(1)
		stages := []func() []string{
			func() []string { return []string{d.load(0, 500, false), "VACUUM t"} },
			func() []string { return []string{d.load(500, 40, false), "DELETE FROM t WHERE id % 17 = 0"} },
			func() []string {
				d.drift(0.3)
				return []string{"VACUUM t", d.load(600, 300, seed%2 == 1), "VACUUM t", "UPDATE t SET doc = " + literal(d.object("", jsonKeys...)) + " WHERE id % 13 = 0"}
			},
			func() []string {
				return []string{"VACUUM FULL t", "CREATE INDEX ON t ((doc->>'a')); CREATE INDEX ON t USING gin (doc, (doc->'a') jsonb_path_ops, tags, numbers)"}
			},
			func() []string {
				return []string{"ALTER TABLE t DROP doc, ADD doc jsonb DEFAULT " + literal(d.object("", jsonKeys...)), d.load(1000, 200, false), oneOf(d.Rand, "VACUUM t", "ANALYZE t")}
			},
			func() []string {
				return []string{"ALTER TABLE t ALTER doc TYPE jsonb USING doc - 'a', ALTER tags TYPE text[] USING tags[1:1]"}
			},
		}
		answered := 0
		for i, stage := range stages {
			for _, sql := range stage() {
				servertest.Exec(t, with, sql)
			}
			answered += d.compare(t, fmt.Sprintf("seed %d, stage %d", seed, i), with, without)
		}
		if answered < 200 {
			t.Errorf("seed %d: only %d queries gave rows", seed, answered)
		}
		server.Stop()
	}
}
