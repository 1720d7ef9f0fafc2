package advise

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// describe gives the statement that leads to each design from the one before, and then those that drop indexes.
func (s *study) describe(designs []design, unused []usage.Disuse) (all []Advice) {
	if designs == nil {
		designs = []design{{}}
	}
	// The totals leave out the scans whose conditions are of no use to bounds, unless they gain from an index.
	counted := slices.DeleteFunc(slices.Clone(s.queries), func(q *query) bool {
		return !slices.ContainsFunc(q.bounded, func(e *expr.Expr) bool { return prune.Hider(e) == nil }) && q.served == 0 &&
			!differs(q.now, s.pagesIn(designs[len(designs)-1], q))
	})
	add := func(advice Advice, from, to design) {
		var total effect
		for _, q := range counted {
			total.add(q, s.pagesIn(from, q), s.pagesIn(to, q))
		}
		advice.Scans, advice.PagesNow, advice.PagesAfter = whole(total.scans), whole(total.before), whole(total.after)
		all = append(all, advice)
	}
	for i, to := range designs[1:] {
		from := designs[i]
		if outcome := s.outcome(from, designs[i+1:]); to.order != from.order {
			add(s.describeOrder(to, outcome), from, to)
		} else {
			add(s.describeIndex(to.keys[len(to.keys)-1], outcome), from, to)
		}
	}
	for _, disuse := range unused {
		if advice, ok := s.describeDrop(disuse); ok {
			add(advice, designs[len(designs)-1], designs[len(designs)-1])
		}
	}
	return all
}

func whole(count float64) int64 { return int64(math.Round(count)) }

func qualified(namespace, name string) string {
	return types.QuoteIdentifier(namespace) + "." + types.QuoteIdentifier(name)
}

// columnList spells some columns as sort_by takes them.
func columnList(table *schema.Table, fields []schema.FieldID) string {
	names := table.ColumnNames(fields)
	for i, name := range names {
		names[i] = types.QuoteIdentifier(name)
	}
	return strings.Join(names, ", ")
}

// outcome says what the first of some designs does to the scans, or else the first that gains anything.
func (s *study) outcome(from design, later []design) string {
	c, together := s.compare(from, later[0]), ""
	for i := 1; c.gaining.scans == 0 && i < len(later); i++ {
		c, together = s.compare(from, later[i]), "and after the advice that follows, "
	}
	text := together + c.gaining.String()
	if c.losing.scans > 0 {
		text += " On the other hand, " + c.losing.String()
	}
	return text
}

func (e effect) String() string {
	each := func(pages float64) int64 { return whole(pages / max(e.scans, math.SmallestNonzeroFloat64)) }
	scans, pages := max(1, whole(e.scans)), plural(each(e.after), "page")
	if scans > 1 {
		pages += " each"
	}
	return fmt.Sprintf("%s would read %s, in place of %d.", plural(scans, "scan"), pages, each(e.before))
}

func plural(count int64, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

func (s *study) describeOrder(d design, outcome string) Advice {
	name, declared := qualified(s.table.Schema, s.table.Name), s.table.Options.Order()
	switch columns := columnList(s.table, d.order.sortBy); {
	case !s.keepsSortBy(d.order):
		return Advice{
			Kind: Sort, FollowUp: "VACUUM " + name,
			Statement: fmt.Sprintf("ALTER %s %s SET (sort_by = '%s')", strings.ToUpper(string(s.table.ShownKind())), name, strings.ReplaceAll(columns, "'", "''")),
			Reason:    fmt.Sprintf("The rows that scans look for are scattered over the table. Sorted by %s, %s The next VACUUM rewrites the table in that order.", columns, outcome),
		}
	case s.contents.UnsortedRows(s.table) > 0:
		return Advice{Kind: Vacuum, Statement: "VACUUM " + name,
			Reason: fmt.Sprintf("Some files were written before the table was to be sorted by %s. Once they are, %s", columnList(s.table, declared), outcome)}
	}
	return Advice{Kind: Vacuum, Statement: "VACUUM FULL " + name,
		Reason: fmt.Sprintf("Each write was sorted by %s apart from the others. Sorted together, %s", columnList(s.table, declared), outcome)}
}

func (s *study) describeIndex(key *indexKey, outcome string) Advice {
	reason := fmt.Sprintf("Scans look for a few rows by %s, which the order of the table does not find. With an index, %s", key.text, outcome)
	if key.subject.MayFail() {
		reason += " A row for which that expression fails could then not be stored."
	}
	return Advice{Kind: Index, Statement: key.statement(s.table), Reason: reason}
}
