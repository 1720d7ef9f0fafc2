package infer

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// This file reads the options as users spell them.

// SetDelimiter takes one character, or tab.
func (o *Options) SetDelimiter(text string) error {
	if text == "tab" || text == `\t` {
		text = "\t"
	}
	characters := []rune(text)
	if len(characters) != 1 || strings.ContainsAny(text, "\"\r\n") {
		return pgerr.New(pgerr.InvalidParameterValue, "%q is not one character that can separate fields", text)
	}
	o.Delimiter = characters[0]
	return nil
}

// SetDecimalMark takes point or comma, or that character.
func (o *Options) SetDecimalMark(text string) error {
	if o.DecimalMark = map[string]byte{"point": '.', ".": '.', "comma": ',', ",": ','}[text]; o.DecimalMark == 0 {
		return pgerr.New(pgerr.InvalidParameterValue, "%q is not point or comma", text)
	}
	return nil
}

// SetDateOrder takes dmy, mdy or ymd.
func (o *Options) SetDateOrder(text string) error {
	order, ok := map[string]types.DateOrder{"dmy": types.DMY, "mdy": types.MDY, "ymd": types.YMD}[strings.ToLower(text)]
	if !ok {
		return pgerr.New(pgerr.InvalidParameterValue, "%q is not dmy, mdy or ymd", text)
	}
	o.DateOrder = &order
	return nil
}

var dataExtensions = strings.Fields(".csv .tsv .tab .psv .txt .json .jsonl .ndjson .xlsx .xlsm .parquet .parq .pq .pqt")

// IsDataName reports the names of the files that a folder is taken to be made of.
// Hive and Trino give no extension, and number their files, which tells them from those such as README.
func IsDataName(name string) bool {
	_, extension := Extension(name)
	return slices.Contains(dataExtensions, extension) || extension == "" && strings.ContainsAny(name, "0123456789")
}
