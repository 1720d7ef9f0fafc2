package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/xuri/excelize/v2"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
)

const (
	// maxWorkbookBytes bounds a workbook once unpacked. Reading a sheet takes several times its size.
	maxWorkbookBytes = 512 << 20
	// blockLines is how many of a worksheet's make a block. The last has at least as many, so that it has the whole footer.
	blockLines = 1000
)

// worksheet is one sheet of an xlsx workbook, as its cells' values and not as they are shown.
type worksheet struct {
	file   *file
	blocks []*sheet.Block
}

func (f *file) identifyWorkbook(ctx context.Context, budget *memory.Budget) error {
	contents, _, err := Decompressed(ctx, budget, f.Open)
	if err != nil {
		return err
	}
	defer contents.Close()
	archive := io.Reader(contents)
	if f.options.Memory != nil {
		if archive, err = reserveWorkbook(ctx, f.options.Memory, contents); err != nil {
			return err
		}
	}
	// With the limits equal, nothing is unpacked to a temporary file.
	book, err := excelize.OpenReader(archive, excelize.Options{RawCellValue: true, UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes})
	if err != nil {
		return sheet.Refuse("cannot read this zip archive as an xlsx workbook (%w); if it holds other files, unpack it first, "+
			"and if it is another kind of spreadsheet, save it as xlsx", err)
	}
	defer book.Close()
	w := &worksheet{file: f}
	if err := w.load(ctx, book); err != nil {
		return err
	}
	if f.layout, err = sheet.FindInSheet(w.blocks[0], f.options.Layout); err != nil {
		return err
	}
	f.source = w
	return f.startLines(ctx, budget, func(*sheet.Block) {})
}

// load reads the sheet that the options name, or else the first that is visible and has values.
func (w *worksheet) load(ctx context.Context, book *excelize.File) error {
	names, wanted := book.GetSheetList(), w.file.options.Sheet
	if len(names) == 0 {
		return sheet.Refuse("this zip archive is not an xlsx workbook; unpack it first")
	}
	if wanted != "" {
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
		if number, err := strconv.Atoi(wanted); at < 0 && err == nil && number <= len(names) {
			at = number - 1
		}
		if at < 0 {
			return pgerr.New(pgerr.UndefinedObject, "--sheet %q is none of the workbook's sheets, %q", wanted, names)
		}
		return w.read(ctx, book, names[at])
	}
	for i, name := range names {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		if err := w.read(ctx, book, name); err != nil {
			return err
		}
		if len(w.blocks[0].Records) > 0 {
			if len(names) > 1 {
				w.file.note("only the sheet %q is read; pass --sheet for one of %q", name, slices.Delete(names, i, i+1))
			}
			return nil
		}
	}
	return sheet.Refuse("the workbook's visible sheets are empty; see --sheet")
}

func (w *worksheet) read(ctx context.Context, book *excelize.File, name string) error {
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return err
	}
	w.blocks = []*sheet.Block{{}}
	// This parses the whole sheet, and so reports the damage that GetRows would take for its end.
	if _, err := book.GetCellType(name, "A1"); err != nil && !strings.Contains(err.Error(), "is not a worksheet") {
		return sheet.Refuse("cannot read the sheet %q: %w", name, err)
	}
	rows, err := book.GetRows(name)
	if err != nil {
		return err
	}
	cells := cellReader{book: book, sheet: name, from1904: properties.Date1904 != nil && *properties.Date1904, shown: map[int]shownAs{}}
	for i, row := range rows {
		b := w.blocks[len(w.blocks)-1]
		if len(b.Records) >= blockLines && len(rows)-i >= blockLines {
			b = &sheet.Block{}
			w.blocks = append(w.blocks, b)
		}
		first := len(b.Fields)
		for j, raw := range row {
			value, err := cells.read(b, j+1, i+1, raw)
			if err = errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			b.Fields = append(b.Fields, value)
		}
		if len(row) > 0 {
			b.EndRecord(int64(i+1), first)
		}
	}
	if w.blocks[len(w.blocks)-1].Last = true; cells.emptyFormula != "" {
		w.file.note("formulas whose saved value is empty, as in cell %s, are read as NULL", cells.emptyFormula)
	}
	return w.noteMerged(book, name)
}

// noteMerged tells of cells that are merged down a column. Whether their value is each row's, or is shared out, no file says.
func (w *worksheet) noteMerged(book *excelize.File, name string) error {
	merged, err := book.GetMergeCells(name, true)
	row := func(cell string) string { return strings.TrimLeftFunc(cell, unicode.IsLetter) }
	for _, cells := range merged {
		if first, last := cells.GetStartAxis(), cells.GetEndAxis(); row(first) != row(last) {
			w.file.note("merged cells, such as %s:%s, have their value in their first row, and are NULL in the others", first, last)
			break
		}
	}
	return err
}

// shownAs is what a cell's format makes of its number.
type shownAs struct{ date, time bool }

type cellReader struct {
	book     *excelize.File
	sheet    string
	from1904 bool
	// shown is by style.
	shown map[int]shownAs
	// emptyFormula is the first cell with a formula that gave nothing.
	emptyFormula string
}

func (c *cellReader) read(b *sheet.Block, column, row int, raw string) (sheet.Field, error) {
	name, err := excelize.CoordinatesToCellName(column, row)
	if err != nil {
		return sheet.Field{}, err
	}
	kind, err := c.book.GetCellType(c.sheet, name)
	switch {
	case err != nil:
		return sheet.Field{}, err
	case raw == "":
		return sheet.Field{Kind: sheet.Bare}, c.checkEmpty(name, kind)
	case strings.IndexByte(raw, 0) >= 0:
		return sheet.Field{}, pgerr.New(pgerr.CharacterNotInRepertoire, "cell %s has a NUL, which text cannot hold", name)
	case kind == excelize.CellTypeBool:
		return b.Built(strconv.AppendBool(b.Data, raw == "1" || raw == "true"), sheet.Bare), nil
	case kind == excelize.CellTypeDate, kind == excelize.CellTypeError:
		return b.Built(append(b.Data, raw...), sheet.Bare), nil
	}
	number, err := strconv.ParseFloat(raw, 64)
	if isNumber := err == nil; !isNumber || kind != excelize.CellTypeUnset && kind != excelize.CellTypeNumber {
		return b.Built(append(b.Data, raw...), sheet.Label), nil
	}
	shown, err := c.format(name)
	if moment, ok := c.appendMoment(b.Data, number, shown); ok {
		return b.Built(moment, sheet.Bare), err
	}
	// A fraction is a float written out to 17 digits, and a whole number may be an id that has more.
	if !strings.ContainsAny(raw, ".eE") {
		return b.Built(append(b.Data, raw...), sheet.Number), err
	}
	return b.Built(strconv.AppendFloat(b.Data, number, 'f', -1, 64), sheet.Number), err
}

// checkEmpty refuses a formula that no spreadsheet has worked out.
func (c *cellReader) checkEmpty(name string, kind excelize.CellType) error {
	formula, err := c.book.GetCellFormula(c.sheet, name)
	if err != nil || formula == "" {
		return err
	}
	// The cells that a merged one covers answer for it.
	if value, err := c.book.GetCellValue(c.sheet, name); err != nil || value != "" {
		return err
	}
	if kind == excelize.CellTypeFormula {
		c.emptyFormula = cmp.Or(c.emptyFormula, name) // its value may be the empty text
		return nil
	}
	return sheet.Refuse("cell %s has a formula and no saved value; open the workbook in a spreadsheet and save it", name)
}

// literals matches the parts of a format that stand for themselves, and its colours and locales.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*[^\]hms][^\]]*\]|general|am/pm`)

func (c *cellReader) format(name string) (shownAs, error) {
	id, err := c.book.GetCellStyle(c.sheet, name)
	shown, known := c.shown[id]
	if known || err != nil {
		return shown, err
	}
	style, err := c.book.GetStyle(id)
	switch {
	case err != nil && id == 0:
		err = nil // the workbook has no styles
	case err != nil:
	case style.CustomNumFmt != nil:
		code := literals.ReplaceAllString(strings.ToLower(*style.CustomNumFmt), "")
		shown.time = strings.ContainsAny(code, "hs") || strings.Contains(code, "[m")
		shown.date = strings.ContainsAny(code, "yd") || strings.Contains(code, "m") && !shown.time
	default:
		// The built-in formats of ECMA-376, section 18.8.30.
		in := func(low, high int) bool { return style.NumFmt >= low && style.NumFmt <= high }
		shown.time = in(18, 22) || in(32, 33) || in(45, 47)
		shown.date = in(14, 17) || in(22, 22) || in(27, 31) || in(34, 36) || in(50, 58)
	}
	c.shown[id] = shown
	return shown, err
}

// appendMoment spells a number of days as ISO does, to the millisecond that a spreadsheet keeps.
func (c *cellReader) appendMoment(dst []byte, days float64, shown shownAs) ([]byte, bool) {
	const lastDay, dayMillis, leapDayOf1900 = 2958465, 86400e3, 60
	if !shown.date && !shown.time || !(math.Abs(days) <= lastDay) || days < 0 && !shown.date {
		return nil, false
	}
	millis := int64(math.Round(days * dayMillis))
	if !shown.date || days >= 0 && days < 1 && shown.time && !c.from1904 {
		clock := time.UnixMilli(millis).UTC()
		return clock.AppendFormat(fmt.Appendf(dst, "%02d", millis/time.Hour.Milliseconds()), ":04:05.999"), true
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if c.from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if days > 0 && days < leapDayOf1900 {
		epoch = epoch.AddDate(0, 0, 1) // Excel counts a 29 February that 1900 did not have
	}
	layout := time.DateOnly
	if shown.time || millis%dayMillis != 0 {
		layout = time.DateTime + ".999"
	}
	return time.UnixMilli(epoch.UnixMilli()+millis).UTC().AppendFormat(dst, layout), true
}

func (w *worksheet) headings() []string { return w.file.layout.Header }

func (w *worksheet) open(context.Context, *memory.Budget) (cursor, error) {
	return &worksheetCursor{w.file.layout, w.blocks}, nil
}

type worksheetCursor struct {
	layout *sheet.Layout
	blocks []*sheet.Block
}

func (c *worksheetCursor) Close() error { return nil }

func (c *worksheetCursor) cut(b *sheet.Block) (bool, error) {
	if len(c.blocks) == 0 {
		return false, nil
	}
	own := c.blocks[0]
	b.Data, b.Fields, b.Records = append(b.Data, own.Data...), append(b.Fields, own.Fields...), append(b.Records, own.Records...)
	b.Last, c.blocks = own.Last, c.blocks[1:]
	return true, nil
}

func (c *worksheetCursor) parse(b *sheet.Block) error { return c.layout.KeepRows(b) }
