package infer

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/command/infer/internal/cell"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
)

const (
	// roundedSum is how far a labelled total may be from the sum of figures that were rounded for print, and exactSum
	// how far floats may drift.
	roundedSum, exactSum = 0.005, 1e-11
	// A sum without a label counts from so many rows on, and by itself from so many digits on. Less may be chance.
	leastSummed, leastSumDigits = 3, 3
)

// judgeFooter refuses a table that ends in a total or in notes, unless the options say where it ends.
func (f *file) judgeFooter(footer *sheet.Footer, totals sheet.Remark) error {
	if footer == nil {
		return nil
	}
	skipped := f.options.SkipFooter
	if skipped != nil && *skipped == 0 {
		return nil
	}
	var last sheet.FooterRow
	if len(footer.Rows) > 0 && f.rows > 1 {
		last = footer.Rows[0]
	}
	rows := footer.Rows
	if totals.Count > 1 {
		rows = rows[:min(1, len(rows))] // those above the last sum groups, and rows follow them
	}
	total := f.totalAmong(rows)
	switch {
	case total != nil && skipped == nil:
		leftOut := "it"
		if total.Below > 0 {
			leftOut = "it and all below it"
		}
		return sheet.Refuse("the row on line %d, which starts with %.40q, looks like a total; pass --skip-footer %d to leave %s out, or --skip-footer 0 to load it",
			total.Line, labelOf(total.Fields), total.Below+1, leftOut)
	case footer.Refusal != nil:
		return footer.Refusal
	case totals.Count > 0:
		f.note("rows that look like totals are loaded: %d, such as %q on line %d", totals.Count, totals.Text, totals.Line)
	case total != nil || sheet.MentionsTotal(labelOf(last.Fields)):
		total = cmp.Or(total, &last)
		f.note("the row on line %d, which starts with %.40q, is loaded, though it may be a total (see --skip-footer)", total.Line, labelOf(total.Fields))
	}
	return nil
}

func labelOf(row []string) string { return cmp.Or(row...) }

// totalAmong returns the one of the last rows that is a total, if any. The very last may show it by its label or by its sums,
// and one that others follow must by both, and must have more rows above it than below.
func (f *file) totalAmong(rows []sheet.FooterRow) *sheet.FooterRow {
	for i, row := range rows {
		label := labelOf(row.Fields)
		labelled := slices.ContainsFunc(row.Fields, func(field string) bool {
			first, _, _ := strings.Cut(strings.ToLower(field), " ")
			return sheet.MentionsTotal(field) || i == 0 && (first == "all" || first == "overall")
		})
		if f.rows > int64(2*i+1) && label != "" && (i == 0 && sheet.IsTotal([]byte(label)) || (i == 0 || labelled) && f.sumsUp(rows[:i+1], labelled)) {
			return &rows[i]
		}
	}
	return nil
}

// sumsUp reports whether the topmost of the last rows holds the sums of those above it, and not by chance.
func (f *file) sumsUp(rows []sheet.FooterRow, labelled bool) bool {
	row := rows[len(rows)-1].Fields
	var numbers, sums, digits, labels int
	for _, own := range f.fields {
		if own.position >= len(row) {
			continue
		}
		n, summed, isNumber := own.profile.isSum(rows, own.position, labelled)
		switch {
		case summed && (labelled || own.profile.values > leastSummed):
			numbers, sums, digits = numbers+1, sums+1, max(digits, n.Digits)
		case isNumber:
			numbers++
		case row[own.position] == "":
			labels, digits = labels+1, leastSumDigits
		default:
			labels++
		}
	}
	return sums > 0 && (labelled || labels > 0 && 2*sums > numbers && (sums > 1 || digits >= leastSumDigits))
}

// isSum reports whether a column's value in the topmost of the last rows is the sum of those above it, two or more.
func (p *profile) isSum(rows []sheet.FooterRow, position int, roughly bool) (n cell.Number, summed, isNumber bool) {
	tolerance := exactSum
	if roughly {
		tolerance = roundedSum
	}
	top := rows[len(rows)-1]
	for i, mark := range decimalMarks {
		// A column is summed down to the line that shows it to hold no numbers.
		end := int64(math.MaxInt64)
		if p.has(notPoint + trait(i)) {
			end = p.first[notPoint+trait(i)].line
		}
		value, n, ok := numberIn(top.Fields[position], mark)
		if !ok || end <= top.Line {
			continue
		}
		above, count := p.numbers[i].sum+p.plain.sum, p.values
		for _, row := range rows {
			if position >= len(row.Fields) {
				continue
			}
			if own, _, ok := numberIn(row.Fields[position], mark); ok && row.Line < end {
				above, count = above-own, count-1
			}
		}
		if isNumber = true; value != 0 && count > 1 && math.Abs(above-value) <= tolerance*math.Abs(value) {
			return n, true, true
		}
	}
	return n, false, isNumber
}

func numberIn(text string, mark byte) (value float64, n cell.Number, ok bool) {
	spelled, n, ok := cell.AppendNumber(nil, []byte(text), mark)
	value, _ = strconv.ParseFloat(string(spelled), 64)
	return value, n, ok && !n.Special
}
