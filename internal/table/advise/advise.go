// Package advise says how a table could be read in fewer pages.
//
// It works from the examples of scans that package usage keeps. Each is first rehearsed on the table as it is now, by metadata
// alone, so what was true of an earlier layout never misleads. Then each is replayed on the row sample, laid out in every order
// that might help and with every index that might:
//
//	examples ─ rehearsal ─ pages now ┐
//	examples ─ sample in an order ───┴ pages in each design ─ the best design, if its gain is large ─ statements
//
// A design is charged for the scans that it would slow. Nothing here changes a table, or decides what a query returns.
package advise

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/table/usage"
)

// Kind says what a statement does.
type Kind string

// The kinds of advice.
const (
	Sort      Kind = "sort"
	Vacuum    Kind = "vacuum"
	Index     Kind = "index"
	DropIndex Kind = "drop index"
)

// Advice is one statement worth running. None of its text has a constant of a role whose statements the reader may not see.
type Advice struct {
	Kind              Kind
	Statement, Reason string
	// FollowUp, unless empty, is the VACUUM that makes it take effect.
	FollowUp string
	// PagesNow and PagesAfter add up Scans recorded scans. Both suppose that the advice before this has been followed.
	Scans, PagesNow, PagesAfter int64
}

// maxAdvice is the most statements for one table.
const maxAdvice = 3

// For returns the advice for a table that has files, in the order to follow it. The statement's role must be allowed to read the table.
func For(access *rows.Access, table *schema.Table, workload usage.Workload) (_ []Advice, err error) {
	defer pgerr.Recover(&err) // a recorded condition may run out of memory, which should cost only this table its advice
	unused := unusedIndexes(table, workload.Disuse)
	wasteful := slices.ContainsFunc(workload.Patterns, func(p usage.Pattern) bool { return slices.ContainsFunc(p.Examples, mayGain) })
	if !wasteful && unused == nil {
		return nil, nil
	}
	s, err := newStudy(access, table)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.replay(workload.Patterns); err != nil {
		return nil, err
	}
	var designs []design
	if wasteful && s.pages >= minTablePages {
		designs = s.choose()
	}
	advice := s.describe(designs, unused)
	return advice[:min(len(advice), maxAdvice)], access.Env.Canceled()
}

// mayGain reports whether a scan read many pages for few of their rows.
func mayGain(e *usage.Example) bool {
	return e.Pages.Read >= minPagesSaved && e.RowsPassed*minGain <= e.RowsExamined
}
