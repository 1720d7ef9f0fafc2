package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// ExplainOptions are those of EXPLAIN.
type ExplainOptions struct {
	JSON, Verbose, Costs bool
	// Profile is set for ANALYZE, and Timing then adds each node's times.
	Profile *Profile
	Timing  bool
	// Indexes, unless it is nil, names those that a scan can use.
	Indexes func(*Scan) []string
	// Diagnose, unless it is nil, says why a scan that ran skipped nothing and what would help, or else returns nothing.
	Diagnose func(*Scan, Funnel) (why, hint string)
	// Buffers adds to a Profile what each node read and needed. Memory is then the whole statement's.
	Buffers bool
	Memory  memory.Usage
	// Planning and Execution are reported unless they are zero.
	Planning, Execution time.Duration

	// qualified has the full names of the tables' columns, if there are several tables.
	qualified expr.Substitution
}

// Explain returns the rows that EXPLAIN gives: the lines of text, or one JSON document.
func Explain(query *Query, options ExplainOptions) []string {
	options.qualified = qualifiedColumns(query.Root)
	root := options.explain(query.Root)
	var summary []property
	if options.Planning > 0 {
		summary = append(summary, number("Planning Time", milliseconds(options.Planning), 3))
	}
	if options.Execution > 0 {
		summary = append(summary, number("Execution Time", milliseconds(options.Execution), 3))
	}
	var needed explained
	if options.Buffers && options.Profile != nil && !conceals(query.Root) {
		needed.addMemory("Statement Memory", options.Memory)
	}
	if options.JSON {
		return []string{jsonDocument(root, append(needed.identity, summary...))}
	}
	lines := append(root.appendLines(nil, "", "  "), needed.textOnly...)
	for _, p := range summary {
		lines = append(lines, p.name+": "+p.value+" ms")
	}
	return lines
}

func qualifiedColumns(root Node) expr.Substitution {
	var scans []*Scan
	Walk(root, func(n Node) {
		if scan, ok := n.(*Scan); ok {
			scans = append(scans, scan)
		}
	})
	if len(scans) < 2 {
		return nil
	}
	qualified := expr.Substitution{}
	for _, scan := range scans {
		for _, column := range scan.Columns {
			column.Name = cmp.Or(scan.Alias, scan.Table.Name) + "." + column.Name
			qualified[column.ID] = column.Ref()
		}
	}
	return qualified
}

// explained is a node with all that the options ask for.
type explained struct {
	description
	// textOnly are lines that sum up what JSON lists among identity.
	textOnly         []string
	inputs, subplans []*explained
	// traffic includes that of the nodes below.
	traffic columnstore.Traffic
}

func (o *ExplainOptions) explain(n Node) *explained {
	if project, ok := n.(*Project); ok && !o.Verbose && len(Subqueries(n)) == 0 {
		// As in PostgreSQL, computing columns is no step of its own.
		return o.explain(project.Input)
	}
	named := n
	if _, isScan := n.(*Scan); !isScan {
		named = MapExprs(n, o.qualified.Apply)
	}
	e := &explained{description: describe(named)}
	if scan, ok := n.(*Scan); ok && o.Indexes != nil {
		e.add("Usable Indexes", strings.Join(o.Indexes(scan), ", "))
	}
	if o.Costs {
		e.addEstimate(n.Estimated(), o.Verbose)
	}
	if o.Verbose {
		output := expr.Refs(n.Output())
		if project, ok := n.(*Project); ok {
			output = project.Exprs
		}
		e.addList("Output", expr.Map(output, o.qualified.Apply))
	}
	if o.Profile != nil {
		actual := o.Profile.Of(n)
		e.addActual(n, actual, o.Timing)
		if scan, ok := n.(*Scan); ok && !scan.Concealed {
			e.traffic = actual.Funnel.Work.AllTraffic()
			e.addDiagnosis(o, scan, actual.Funnel)
		}
		if o.Buffers {
			defer e.addBuffers(actual.Memory) // once the nodes below are known
		}
	}
	if barrier, ok := n.(*Barrier); ok && conceals(barrier) {
		unmeasured := *o
		unmeasured.Profile, o = nil, &unmeasured
	}
	for _, input := range n.Inputs() {
		e.inputs = append(e.inputs, o.explain(input))
	}
	for _, subquery := range Subqueries(n) {
		subplan := o.explain(Subplan(subquery))
		subplan.identify("Parent Relationship", "SubPlan")
		e.subplans = append(e.subplans, subplan)
	}
	return e
}

func (e *explained) addEstimate(estimate *Estimate, verbose bool) {
	// No estimate is below one row, which is what clients that read it expect.
	rows := max(1, math.Round(estimate.Rows))
	startup, total := number("Startup Cost", estimate.StartupCost, 2), number("Total Cost", estimate.TotalCost, 2)
	planned, width := number("Plan Rows", rows, 0), number("Plan Width", float64(estimate.Width), 0)
	e.title += "  (cost=" + startup.value + ".." + total.value + " rows=" + planned.value + " width=" + width.value + ")"
	e.identity = append(e.identity, startup, total, planned, width)
	if verbose && estimate.Basis != "" {
		low, high := math.Floor(estimate.Low), math.Ceil(estimate.High)
		e.textOnly = append(e.textOnly, fmt.Sprintf("Estimate: %.0f..%.0f rows, from %s", low, high, estimate.Basis))
		e.identity = append(e.identity, number("Plan Rows Low", low, 0), number("Plan Rows High", high, 0))
		e.identify("Estimate Source", estimate.Basis)
	}
}

func (e *explained) addActual(n Node, actual Actual, timing bool) {
	first, last := milliseconds(actual.FirstRow), milliseconds(actual.LastRow)
	switch {
	case actual.Loops == 0:
		e.title += " (never executed)"
	case timing:
		e.title += fmt.Sprintf(" (actual time=%.3f..%.3f rows=%d loops=%d)", first, last, actual.Rows, actual.Loops)
	default:
		e.title += fmt.Sprintf(" (actual rows=%d loops=%d)", actual.Rows, actual.Loops)
	}
	if timing {
		e.identity = append(e.identity, number("Actual Startup Time", first, 3), number("Actual Total Time", last, 3))
	}
	e.identity = append(e.identity, number("Actual Rows", float64(actual.Rows), 0), number("Actual Loops", float64(actual.Loops), 0))
	if _, ok := n.(*Scan); !ok {
		return
	}
	var levels []string
	for i, level := range actual.Funnel.levels() {
		name := funnelLevelNames[i]
		if level == &actual.Funnel.Manifests && level.Total == 0 {
			continue // only Iceberg tables have them
		}
		e.identity = append(e.identity, number(name+" Read", float64(level.Read), 0), number(name+" Total", float64(level.Total), 0))
		if level.Total > 0 {
			levels = append(levels, fmt.Sprintf("%s %d/%d", strings.ToLower(name), level.Read, level.Total))
		}
	}
	if levels != nil {
		e.textOnly = append(e.textOnly, "Read: "+strings.Join(levels, ", "))
	}
	e.add("Skipped By", strings.Join(actual.Funnel.SkippedBy, ", "))
}

func (e *explained) addDiagnosis(o *ExplainOptions, scan *Scan, funnel Funnel) {
	if o.Diagnose == nil {
		return
	}
	if why, hint := o.Diagnose(scan, funnel); why != "" {
		e.identify("Not Skipped", why)
		e.identify("Hint", hint)
		e.textOnly = append(e.textOnly, "Not Skipped: "+why, "Hint: "+hint)
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func number(name string, value float64, decimals int) property {
	return property{name: name, value: strconv.FormatFloat(value, 'f', decimals, 64), isNumber: true}
}

func (e *explained) appendLines(lines []string, lead, indent string) []string {
	lines = append(lines, lead+e.title)
	for _, p := range e.details {
		lines = append(lines, indent+p.name+": "+p.value)
	}
	for _, line := range e.textOnly {
		lines = append(lines, indent+line)
	}
	for _, input := range e.inputs {
		lines = input.appendLines(lines, indent+"->  ", indent+"      ")
	}
	for _, subplan := range e.subplans {
		lines = subplan.appendLines(append(lines, indent+"SubPlan"), indent+"  ->  ", indent+"        ")
	}
	return lines
}

// jsonDocument writes the members itself because their order is part of the format.
func jsonDocument(root *explained, summary []property) string {
	out := root.appendJSON(append(make([]byte, 0, 512), "[\n  {\n    \"Plan\": "...), "\n    ")
	return string(append(appendMembers(out, "\n    ", summary), "\n  }\n]"...))
}

// appendJSON takes the line break and the indentation of the object's braces.
func (e *explained) appendJSON(out []byte, margin string) []byte {
	inner := margin + "  "
	out = appendJSONString(append(append(append(out, '{'), inner...), `"Node Type": `...), e.kind)
	out = appendMembers(appendMembers(out, inner, e.identity), inner, e.details)
	if children := slices.Concat(e.inputs, e.subplans); len(children) > 0 {
		separator, deeper := ","+inner+`"Plans": [`, inner+"  "
		for _, child := range children {
			out, separator = child.appendJSON(append(append(out, separator...), deeper...), deeper), ","
		}
		out = append(append(out, inner...), ']')
	}
	return append(append(out, margin...), '}')
}

func appendMembers(out []byte, margin string, members []property) []byte {
	for _, p := range members {
		if out = append(appendJSONString(append(append(out, ','), margin...), p.name), ": "...); p.isNumber {
			out = append(out, p.value...)
		} else {
			out = appendJSONString(out, p.value)
		}
	}
	return out
}

func appendJSONString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // it replaces what is not UTF-8, and says so
	return out
}
