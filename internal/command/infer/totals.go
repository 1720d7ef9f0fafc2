package infer

import (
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
	label := ""
	if at := slices.IndexFunc(footer.Row, func(field string) bool { return field != "" }); at >= 0 {
		label = footer.Row[at]
	}
	isTotal := f.rows > 1 && label != "" && (sheet.IsTotal([]byte(label)) || f.sumsUp(footer.Row))
	switch {
	case isTotal && skipped == nil:
		return sheet.Refuse("the row on line %d, which starts with %.40q, looks like a total; pass --skip-footer %d to leave it out, or --skip-footer 0 to load it",
			footer.Line, label, footer.Below+1)
	case footer.Refusal != nil:
		return footer.Refusal
	case totals.Count > 0:
		f.note("rows that look like totals are loaded: %d, such as %q on line %d", totals.Count, totals.Text, totals.Line)
	case isTotal || f.rows > 1 && sheet.MentionsTotal(label):
		f.note("the row on line %d, which starts with %.40q, is loaded, though it may be a total (see --skip-footer)", footer.Line, label)
	}
	return nil
}

// sumsUp reports whether the last row holds the sums of those above it, and not by chance.
func (f *file) sumsUp(row []string) bool {
	labelled := slices.ContainsFunc(row, func(field string) bool {
		first, _, _ := strings.Cut(strings.ToLower(field), " ")
		return sheet.MentionsTotal(field) || first == "all" || first == "overall"
	})
	var numbers, sums, digits, labels int
	for _, own := range f.fields {
		if own.position >= len(row) {
			continue
		}
		n, summed, isNumber := own.profile.isSum([]byte(row[own.position]), labelled)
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

// isSum reports whether one of a column's values is the sum of the others, two or more.
func (p *profile) isSum(text []byte, roughly bool) (n cell.Number, summed, isNumber bool) {
	tolerance := exactSum
	if roughly {
		tolerance = roundedSum
	}
	for i, mark := range decimalMarks {
		spelled, n, ok := cell.AppendNumber(nil, text, mark)
		value, _ := strconv.ParseFloat(string(spelled), 64)
		if !ok || p.has(notPoint+trait(i)) {
			continue
		}
		others := p.numbers[i].sum + p.plain.sum - value
		if isNumber = true; value != 0 && p.values > 2 && math.Abs(others-value) <= tolerance*math.Abs(value) {
			return n, true, true
		}
	}
	return n, false, isNumber
}
