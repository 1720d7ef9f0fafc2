package optimizer

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

var rewriteFiles = flag.Bool("rewrite", false, "rewrite the expected output in testdata")

// TestFiles runs the blocks of each file in testdata. A block is comments, a command, and the lines that belong to it:
//
//	table NAME ROWS    a column on each line, as addTable takes them
//	barrier NAME       the query of a view that is a security barrier
//	plan [RULE...]     a query, "----", and its plan without those rules
//	rows [RULE...]     the same, with estimates
func TestFiles(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.test")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no test files: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			w := newWorld(t)
			content, err := os.ReadFile(path)
			w.must(err)
			blocks := strings.Split(strings.TrimSpace(string(content)), "\n\n")
			for i, block := range blocks {
				if blocks[i] = w.run(block); blocks[i] != block && !*rewriteFiles {
					t.Errorf("want\n%s\ngot\n%s", block, blocks[i])
				}
			}
			if *rewriteFiles {
				w.must(os.WriteFile(path, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o644))
			}
		})
	}
}

// run returns a block as it should be.
func (w *world) run(block string) string {
	given, _, _ := strings.Cut(block, "\n----")
	lines := strings.Split(given, "\n")
	for strings.HasPrefix(lines[0], "#") {
		lines = lines[1:]
	}
	switch command, sql := strings.Fields(lines[0]), strings.Join(lines[1:], "\n"); command[0] {
	case "table":
		w.addTable(command[1], w.number(command[2]), lines[1:]...)
	case "barrier":
		w.addBarrierView(command[1], sql)
	case "plan", "rows":
		return given + "\n----\n" + w.explain(sql, command[0] == "rows", command[1:])
	default:
		w.Fatalf("no such command: %s", lines[0])
	}
	return given
}

func TestRulesThatDoNotFireAllocateNothing(t *testing.T) {
	w := newWorld(t)
	w.addTable("t", 10, "a int4", "b int4")
	query, options := w.bind("SELECT a, b FROM t UNION ALL SELECT b, a FROM t ORDER BY 1"), w.options(t.Context())
	nodes := survey(nil, query.Root)
	if allocations := testing.AllocsPerRun(10, func() { options.applyRules(query.Root, nodes) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// shapes each return the text that adds table i, from 1, to a query of t0.
var shapes = map[string]func(i int) (from, where string){
	"chain":   func(i int) (_, _ string) { return fmt.Sprintf(", t%d", i), fmt.Sprintf(" AND t%d.a = t%d.b", i-1, i) },
	"one key": func(i int) (_, _ string) { return fmt.Sprintf(", t%d", i), fmt.Sprintf(" AND t%d.a = t%d.a", i-1, i) },
	"star":    func(i int) (_, _ string) { return fmt.Sprintf(", t%d", i), fmt.Sprintf(" AND t0.b + %d = t%[1]d.a", i) },
	"cross":   func(i int) (_, _ string) { return fmt.Sprintf(", t%d", i), "" },
	"filtered": func(i int) (_, _ string) {
		return fmt.Sprintf(" JOIN t%d ON t%d.a = t%[1]d.a", i, i-1), fmt.Sprintf(" AND t%d.a <> %d", i, i+100)
	},
	"left": func(i int) (_, _ string) { return fmt.Sprintf(" LEFT JOIN t%d ON t%d.a = t%[1]d.a", i, i-1), "" },
	"full": func(i int) (_, _ string) { return fmt.Sprintf(" FULL JOIN t%d ON t%d.b = t%[1]d.a", i, i-1), "" },
	"using": func(i int) (_, _ string) {
		return fmt.Sprintf(" FULL JOIN (SELECT b FROM t%d) u%[1]d USING (b)", i), ""
	},
	"exists": func(i int) (_, _ string) {
		return "", fmt.Sprintf(" AND EXISTS (SELECT FROM t%d WHERE t%[1]d.a = t0.a)", i)
	},
	"scalar": func(i int) (_, _ string) {
		return "", fmt.Sprintf(" AND t0.b < (SELECT max(10 / b) FROM t%d WHERE t%[1]d.a > t0.a)", i)
	},
	"lateral": func(i int) (_, _ string) {
		return fmt.Sprintf(", LATERAL (SELECT * FROM t%d WHERE b = t%d.a LIMIT 1) t%[1]d", i, i-1), ""
	},
	"or": func(i int) (_, _ string) {
		return fmt.Sprintf(", t%d", i), fmt.Sprintf(" AND (t%d.a = 1 AND t%d.b = 2 OR t%[1]d.a = 3 AND t%d.b = 4)", i-1, i)
	},
	"clique": func(i int) (from, where string) {
		for j := range i {
			where += fmt.Sprintf(" AND t%d.a + %d = t%[2]d.b", j, i)
		}
		return fmt.Sprintf(", t%d", i), where
	},
}

func shapedQuery(shape string, tables int) string {
	from, where := "SELECT count(*) FROM t0", " WHERE t0.a = 3"
	for i := 1; i < tables; i++ {
		moreFrom, moreWhere := shapes[shape](i)
		from, where = from+moreFrom, where+moreWhere
	}
	return from + where
}

func worldOfTables(tb testing.TB, tables int) *world {
	w := newWorld(tb)
	for i := range tables {
		w.addTable(fmt.Sprint("t", i), 10, "a int4: 1..10", "b int4: 1..10")
	}
	return w
}

func TestWorkGrowsAsASmallPowerOfTheTables(t *testing.T) {
	w := worldOfTables(t, 64)
	for shape := range shapes {
		allocations := func(tables int) float64 {
			query := w.bind(shapedQuery(shape, tables))
			return testing.AllocsPerRun(1, func() {
				_, err := Optimize(query, w.options(t.Context()))
				w.must(err)
			})
		}
		if half, whole := allocations(32), allocations(64); whole > 10*half {
			t.Errorf("%s: %v allocations for 32 tables, and %v for 64", shape, half, whole)
		}
	}
}

// expiring is a context that ends once it has been asked a number of times.
type expiring struct {
	context.Context
	left int
}

func (c *expiring) Err() error {
	if c.left--; c.left < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestPlanningStopsWheneverItIsCanceled(t *testing.T) {
	w := worldOfTables(t, 4)
	for shape := range shapes {
		query := w.bind(shapedQuery(shape, 4))
		for checks := 0; ; checks++ {
			ctx := &expiring{t.Context(), checks}
			_, err := Optimize(query, w.options(ctx))
			if ctx.left >= 0 && checks > 0 {
				break
			} else if !pgerr.Is(err, pgerr.QueryCanceled) {
				t.Fatalf("%s, canceled at check %d: %v", shape, checks, err)
			}
		}
	}
}

func Benchmark64Tables(b *testing.B) {
	w := worldOfTables(b, 64)
	for shape := range shapes {
		query := w.bind(shapedQuery(shape, 64))
		b.Run(shape, func(b *testing.B) {
			for b.Loop() {
				_, err := Optimize(query, w.options(b.Context()))
				w.must(err)
			}
		})
	}
}

// BenchmarkSmallest is what a pool's health check and a single-row insert pay.
func BenchmarkSmallest(b *testing.B) {
	w := worldOfTables(b, 1)
	for _, sql := range []string{"SELECT 1", "INSERT INTO t0 VALUES (1, 2)", "SELECT * FROM t0 WHERE a = 1"} {
		query, options := w.bind(sql), w.options(b.Context())
		b.Run(sql, func(b *testing.B) {
			for b.Loop() {
				_, err := Optimize(query, options)
				w.must(err)
			}
		})
	}
}
