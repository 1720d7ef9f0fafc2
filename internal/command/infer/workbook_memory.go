package infer

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"io"

	"github.com/xuri/excelize/v2"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// What reading a workbook takes: for each byte of its XML, and for each row and cell up to the last that is used, empty ones too.
const bytesPerXMLByte, bytesPerSheetRow, bytesPerSheetCell = 4, 200, 250

// reserveWorkbook reads an archive, and reserves what unpacking it will take. A small file can claim a great many cells.
func reserveWorkbook(ctx context.Context, budget *memory.Budget, contents io.Reader) (io.Reader, error) {
	const step = 1 << 20
	var whole bytes.Buffer
	for copied := int64(step); copied == step; {
		err := budget.Reserve(4 * step) // the buffer doubles, and the library makes a copy in the same way
		if err != nil {
			return nil, workbookTooLarge(err)
		}
		if copied, err = io.Copy(&whole, io.LimitReader(contents, step)); err != nil {
			return nil, err
		}
	}
	archive, err := zip.NewReader(bytes.NewReader(whole.Bytes()), int64(whole.Len()))
	if err != nil {
		return &whole, nil //nolint:nilerr // the library says what is wrong with it
	}
	for _, part := range archive.File {
		err := budget.Reserve(bytesPerXMLByte * int64(min(part.UncompressedSize64, maxWorkbookBytes)))
		if err == nil {
			err = budget.Reserve(cellBytes(ctx, part))
		}
		if err != nil {
			return nil, workbookTooLarge(err)
		}
	}
	return &whole, ctx.Err()
}

func workbookTooLarge(err error) error {
	return pgerr.From(err).WithDetail("A workbook is read whole.").WithHint("Save the sheet as CSV, or load it with winnow import.")
}

// cellBytes returns the memory for the rows and cells in one part of a workbook, as far as that is XML.
func cellBytes(ctx context.Context, part *zip.File) int64 {
	text, err := part.Open()
	if err != nil {
		return 0
	}
	defer text.Close()
	var rows, cells, width int64
	decoder := xml.NewDecoder(io.LimitReader(text, maxWorkbookBytes))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for ctx.Err() == nil {
		token, err := decoder.RawToken()
		if err != nil {
			break
		}
		switch element, _ := token.(xml.StartElement); element.Name.Local {
		case "row":
			_, number, _ := excelize.CellNameToCoordinates("A" + reference(element))
			rows, cells, width = max(rows+1, int64(number)), cells+width, 0
		case "c":
			column, number, _ := excelize.CellNameToCoordinates(reference(element))
			rows, width = max(rows, int64(number)), max(width+1, int64(column))
		}
	}
	return rows*bytesPerSheetRow + (cells+width)*bytesPerSheetCell
}

func reference(element xml.StartElement) (place string) {
	for _, attribute := range element.Attr {
		if attribute.Name.Local == "r" {
			place = attribute.Value
		}
	}
	return place
}
