package advise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// A scan is diagnosed if it read this share of at least so many pages, and kept no more than this share of their rows.
const (
	minReadShare      = 0.9
	minDiagnosedPages = 4
	maxKeptShare      = 0.1
)

// diagnosis is about one scan that has run.
type diagnosis struct {
	*rows.Access
	scan   *plan.Scan
	funnel plan.Funnel
}

// finding is why one condition skipped nothing. The one with the least rank is the most use to hear.
type finding struct {
	rank      int
	why, hint string
}

// Diagnose says why a scan skipped next to nothing though its filters kept few rows, and what would help. For any other scan it returns nothing.
func Diagnose(access *rows.Access, scan *plan.Scan, funnel plan.Funnel) (why, hint string) {
	work, totals, loops := &funnel.Work, access.Totals(scan.Table), 1.0
	if totals.Files > 0 {
		loops = max(1, float64(funnel.Files.Total)/float64(totals.Files))
	}
	kept := float64(work.RowsPassed)
	if work.Thinned {
		kept = max(kept, scan.Rows*loops) // other conditions than its own dropped rows
	}
	examined := max(float64(work.RowsExamined), loops*float64(totals.Rows))
	if read, total := float64(funnel.Pages.Read), float64(funnel.Pages.Total); total < minDiagnosedPages*loops || read < minReadShare*total {
		return "", ""
	}
	d := diagnosis{access, scan, funnel}
	var findings []finding
	if kept <= maxKeptShare*examined {
		findings = d.ofSettingsAndIndexes()
		for _, e := range expr.And(scan.Filters...).Conjuncts() {
			if readsColumn(e) {
				findings = append(findings, d.ofCondition(e))
			}
		}
	} else if float64(work.RowsPassed) <= maxKeptShare*examined {
		findings = d.ofJoins()
	}
	if len(findings) == 0 {
		return "", ""
	}
	best := slices.MinFunc(findings, func(a, b finding) int { return cmp.Compare(a.rank, b.rank) })
	return best.why, best.hint
}

// The ranks of findings.
const (
	switchedOff = iota
	indexInVain
	scatteredEquality
	hidden
	scattered
	hopeless
)

func (d diagnosis) ofSettingsAndIndexes() (findings []finding) {
	values, table := d.Statement.Settings(), d.scan.Table
	if !values.MinMaxPruning && slices.ContainsFunc(d.scan.Filters, func(e *expr.Expr) bool { return prune.Hider(e) == nil }) {
		findings = append(findings, ofSetting("minmax_pruning"))
	}
	if !values.PartitionPruning && d.readsPartitionKey() {
		findings = append(findings, finding{switchedOff, "partition pruning is off", "SET winnow.partition_pruning = on, and enable_partition_pruning too."})
	}
	lookup, _ := index.Access{Table: table, Compiler: d.Compiler, Env: d.Env}.NewLookup(slices.Concat(d.scan.Filters, d.scan.Written), d.scan.TableColumns())
	if lookup == nil {
		return findings
	}
	defer lookup.Close()
	names, work := strings.Join(lookup.Indexes, ", "), &d.funnel.Work
	switch {
	case !values.IndexPruning:
		findings = append(findings, ofSetting("index_pruning"))
	case slices.ContainsFunc(work.Indexes, func(use plan.IndexUse) bool { return use.Narrowed }):
		findings = append(findings, finding{indexInVain, "index " + names + " found rows in nearly every page", d.sortHint(d.scan.Filters...)})
	case len(work.Indexes) > 0:
		findings = append(findings, finding{indexInVain, "too many rows match for index " + names + " to be worth using", d.sortHint(d.scan.Filters...)})
	}
	return findings
}

// ofJoins is for a scan that only the keys of joins made selective.
func (d diagnosis) ofJoins() (findings []finding) {
	for _, key := range d.scan.Columns {
		columns := d.columnsOf(key.Ref())
		switch {
		case len(columns) == 0 || !slices.Contains(d.funnel.Work.Joined, key.ID):
		case !d.Statement.Settings().MinMaxPruning:
			findings = append(findings, ofSetting("minmax_pruning"))
		case d.isClustered(columns[0]):
			findings = append(findings, ofManyValues(columns[0]))
		default:
			findings = append(findings, finding{scattered, "a join looks for values of " + columns[0].Name + " that are scattered over all the pages", d.sortHint(key.Ref())})
		}
	}
	return findings
}

// minClustering is from what score a new order would do little for a column.
const minClustering = 0.9

// isClustered reports whether bounds serve a search for one value of a column well.
func (d diagnosis) isClustered(column *schema.Column) bool {
	position := d.scan.Table.FieldPosition(column.Field)
	if position < 0 || isLeaf(column) {
		return false
	}
	survey, err := NewSurvey(d.Access, d.scan.Table)
	if err != nil {
		return false
	}
	defer survey.Close()
	c, err := survey.Clustering(position)
	return err == nil && c.Score >= minClustering
}

func ofManyValues(column *schema.Column) finding {
	return finding{hopeless, "the rows lie in the order of " + column.Name + ", but the values that are sought span nearly every page",
		"Look for fewer values, or for values that lie closer together."}
}

func ofSetting(name string) finding {
	return finding{switchedOff, "winnow." + name + " is off", "SET winnow." + name + " = on."}
}

func (d diagnosis) readsPartitionKey() bool {
	used, columns := expr.Used(slices.Concat(d.scan.Filters, d.scan.Written)...), d.scan.TableColumns()
	keys := d.scan.Table.PartitionBy
	if tree := d.scan.Table.Tree; tree != nil {
		keys = tree.Keys
	}
	return slices.ContainsFunc(keys, func(stored schema.StoredExpr) bool {
		key, err := d.Compiler.CompileExpr(stored, d.scan.Table, columns, types.Type{})
		return err == nil && used.Touches(key)
	})
}

// columnsOf returns the definitions of the columns that some conditions read, but for the row id.
func (d diagnosis) columnsOf(conditions ...*expr.Expr) (columns []*schema.Column) {
	used := expr.Used(conditions...)
	for i, column := range d.scan.Columns {
		if used[column.ID] && d.scan.Positions[i] != schema.RowID {
			columns = append(columns, d.scan.Definition(d.scan.Positions[i]))
		}
	}
	return columns
}

func namesOf(columns []*schema.Column) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return cmp.Or(strings.Join(names, " and "), "ctid")
}

func (d diagnosis) ofCondition(e *expr.Expr) finding {
	columns, hider := d.columnsOf(e), prune.Hider(e)
	names := namesOf(columns)
	switch found, searchable := searchOf(e); {
	case searchable && found.method == schema.TextIndex:
		return finding{hidden, "bounds cannot tell what the values of " + names + " contain", fmt.Sprintf("A gin index on %s would find the rows.", inSQL(found.subject))}
	case hider != nil:
		return d.ofHidden(hider, found, names)
	case e.Op == expr.OpNe || e.Op == expr.OpNot:
		return finding{hopeless, "a test that " + names + " is not some value skips only the pages that have no other", "Name the values that are wanted, with = or IN."}
	case len(columns) > 1 && e.Op == expr.OpOr:
		return finding{scattered, "a page is skipped only if every arm of the OR rules it out", "An index on each of " + names + " would serve the arms together."}
	case len(columns) != 1:
		return finding{hopeless, "the bounds of " + names + " overlap in every page", "Store the outcome in a generated column, and filter on that."}
	case !d.hasBounds(columns[0]):
		return finding{scatteredEquality, "the files have no bounds of " + names, "An index on it would find the rows without them."}
	case found.points > 1 && d.isClustered(columns[0]):
		return ofManyValues(columns[0])
	default:
		f := finding{scattered, "the values of " + names + " are scattered over all the pages", d.sortHint(e)}
		if found.points > 0 {
			f.rank = scatteredEquality
		}
		if searchable && d.hasFewMatches() {
			f.hint = fmt.Sprintf("An index on %s would leave about %d of %d pages. %s", d.keyOf(columns[0]), max(1, d.funnel.Work.PagesMatched), d.funnel.Pages.Total, f.hint)
		}
		return f
	}
}

func (d diagnosis) ofHidden(hider *expr.Expr, found search, names string) finding {
	indexed := ""
	if found.subject != nil && found.subject.Volatility() == function.Immutable && !slices.ContainsFunc(d.columnsOf(found.subject), isLeaf) {
		indexed = ", or make an index on " + inSQL(found.subject)
	}
	switch {
	case hider.Op == expr.OpSubquery:
		return finding{hopeless, "a subquery is run for each value of " + names, "Write it as a join, whose keys can skip pages."}
	case hider.Op == expr.OpCall && hider.Func.Pattern != nil:
		if inner := prune.Hider(hider.Args[0]); inner != nil {
			return d.ofHidden(inner, found, names)
		}
		return finding{hidden, "bounds serve a pattern on " + names + " only if it has a fixed start and heeds case",
			"Use LIKE 'start%' where that will do. To search for words, use to_tsvector with a gin index."}
	case hider.Op == expr.OpCast:
		return finding{hidden, fmt.Sprintf("the cast to %s hides %s from its bounds", hider.Type, names), "Compare it with a value of its own type" + indexed + "."}
	}
	return finding{hidden, expr.Format(hider) + " hides " + names + " from its bounds", "Compare the column itself" + indexed + "."}
}

func isLeaf(column *schema.Column) bool { return column.Leaf != nil }

func (d diagnosis) hasFewMatches() bool {
	work := &d.funnel.Work
	return work.PagesMatched*minGain <= d.funnel.Pages.Read && work.RowsPassed*index.RowsPerMatch <= work.RowsExamined
}

// keyOf says what to index for a column, which for a leaf is the path as the query spells it.
func (d diagnosis) keyOf(column *schema.Column) string {
	for _, written := range d.scan.Written {
		if found, ok := searchOf(written); ok && column.Leaf != nil {
			return inSQL(found.subject)
		}
	}
	return types.QuoteIdentifier(column.Name)
}

func (d diagnosis) hasBounds(column *schema.Column) bool {
	if d.scan.Table.Kind != schema.Foreign || column.Leaf != nil {
		return true
	}
	contents, err := d.Listed(d.scan.Table)
	if err != nil {
		return true
	}
	for f := range contents.Files() {
		if bounds, _ := f.BoundsOf(column); bounds.Has(columnstore.Enclosure) {
			return true
		}
	}
	return false
}

// sortHint says how to put together the rows that the first searchable of some conditions finds.
func (d diagnosis) sortHint(conditions ...*expr.Expr) string {
	at := slices.IndexFunc(conditions, func(e *expr.Expr) bool { return len(d.columnsOf(e)) == 1 && prune.Hider(e) == nil })
	if at < 0 {
		return "Store the key in a generated column, and sort the table by that."
	}
	table, column := d.scan.Table, d.columnsOf(conditions[at])[0]
	name, order := types.QuoteIdentifier(column.Name), table.Options.Order()
	if table.Kind == schema.Foreign {
		return "Files that are written in the order of " + column.Name + " would have the rows together."
	}
	switch contents, err := d.Rows(table); {
	case column.Leaf != nil:
		return "Stored in a generated column, the path could be the table's sort_by."
	case len(order) == 0 || order[0] != column.Field || err != nil:
		return fmt.Sprintf("Set sort_by = '%s' and VACUUM to put the rows together; winnow.advice weighs that against other queries.", strings.ReplaceAll(name, "'", "''"))
	case contents.UnsortedRows(table) > 0:
		return "VACUUM sorts the files that are older than the table's sort_by."
	}
	return "Each write is sorted apart. VACUUM FULL sorts them together."
}
