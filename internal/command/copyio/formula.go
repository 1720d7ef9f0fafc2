package copyio

import (
	"bytes"
	"regexp"
	"strings"
)

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?([eE][-+]?\d+)?$`)

// MayRunAsFormula reports whether a spreadsheet that opens a CSV file could take some text for a formula, in quotes or not.
// An apostrophe before it prevents that.
func MayRunAsFormula(text []byte) bool {
	if len(text) > 1 && (text[0] == '\t' || text[0] == '\r') {
		return true
	}
	text = bytes.TrimSpace(text) // some programs trim a field first
	return len(text) > 1 && strings.IndexByte("=+-@", text[0]) >= 0 && !negativeNumber.Match(text)
}
