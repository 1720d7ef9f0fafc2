// Package textsearch turns text into lexemes, and matches queries against them.
//
// A Document is a tsvector and a Query a tsquery. Values of both types are held as the text that String returns.
// An index stores the lexemes of each Document, and narrows a search with Candidates.
package textsearch

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Document holds distinct lexemes in the order of their bytes.
type Document []Entry

// Entry is a lexeme and where it occurs, in ascending order. The positions may be unknown.
type Entry struct {
	Lexeme    string
	Positions []Position
}

// Position counts words from 1. Weight runs from 0 for D to 3 for A.
type Position struct {
	At, Weight int
}

const (
	weightLetters = "DCBA"
	maxPosition   = 16383
	maxPositions  = 255
	maxDistance   = maxPosition + 1
)

// NewDocument sorts and merges entries.
func NewDocument(entries []Entry) (d Document) {
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Lexeme, b.Lexeme) })
	for _, entry := range entries {
		if n := len(d); n > 0 && d[n-1].Lexeme == entry.Lexeme {
			d[n-1].Positions = append(d[n-1].Positions, entry.Positions...)
		} else {
			d = append(d, entry)
		}
	}
	for i, entry := range d {
		slices.SortFunc(entry.Positions, func(a, b Position) int { return cmp.Or(a.At-b.At, b.Weight-a.Weight) })
		positions := slices.CompactFunc(entry.Positions, func(a, b Position) bool { return a.At == b.At })
		d[i].Positions = positions[:min(len(positions), maxPositions)]
	}
	return d
}

// Append returns d followed by another document, which it uses up.
func (d Document) Append(other Document) Document {
	last := 0
	for _, entry := range d {
		if n := len(entry.Positions); n > 0 {
			last = max(last, entry.Positions[n-1].At)
		}
	}
	for _, entry := range other {
		for i := range entry.Positions {
			entry.Positions[i].At = min(entry.Positions[i].At+last, maxPosition)
		}
	}
	return NewDocument(slices.Concat(d, other))
}

var lexemeQuoter = strings.NewReplacer(`'`, `''`, `\`, `\\`)

func quoted(lexeme string) string { return "'" + lexemeQuoter.Replace(lexeme) + "'" }

func (d Document) String() string {
	var text []byte
	for i, entry := range d {
		text = append(append(text, " "[:min(i, 1)]...), quoted(entry.Lexeme)...)
		for j, position := range entry.Positions {
			text = strconv.AppendInt(append(text, ":,"[min(j, 1)]), int64(position.At), 10)
			if position.Weight > 0 {
				text = append(text, weightLetters[position.Weight])
			}
		}
	}
	return string(text)
}

const spaces = " \t\n\r\v\f"

// cutLexeme reads a lexeme that is quoted, or else ends before white space or one of the stops.
func cutLexeme(text, stops string) (lexeme, rest string, ok bool) {
	text, inQuotes := strings.CutPrefix(text, "'")
	var content []byte
	for ; text != ""; text = text[1:] {
		switch c := text[0]; {
		case c == '\\' && len(text) > 1, inQuotes && strings.HasPrefix(text, "''"):
			text = text[1:]
		case inQuotes && c == '\'':
			return string(content), text[1:], len(content) > 0
		case !inQuotes && (strings.IndexByte(spaces, c) >= 0 || strings.IndexByte(stops, c) >= 0):
			return string(content), text, len(content) > 0
		}
		content = append(content, text[0])
	}
	return string(content), "", !inQuotes && len(content) > 0
}

func syntaxError(kind, text string) error {
	return pgerr.New(pgerr.SyntaxError, `syntax error in %s: "%s"`, kind, text)
}

var positionText = regexp.MustCompile(`^[:,]0*([1-9]\d*)([A-Da-d]?)`)

// ParseDocument reads the text form of a tsvector.
func ParseDocument(text string) (Document, error) {
	var entries []Entry
	for rest := strings.TrimLeft(text, spaces); rest != ""; rest = strings.TrimLeft(rest, spaces) {
		var entry Entry
		var ok bool
		if entry.Lexeme, rest, ok = cutLexeme(rest, ":"); !ok {
			return nil, syntaxError("tsvector", text)
		}
		for separator := ":"; strings.HasPrefix(rest, separator); separator = "," {
			parts := positionText.FindStringSubmatch(rest)
			if parts == nil {
				return nil, syntaxError("tsvector", text)
			}
			at, _ := strconv.Atoi(parts[1]) // too large a number reads as the largest
			entry.Positions = append(entry.Positions, Position{min(at, maxPosition), strings.Index(weightLetters, strings.ToUpper(parts[2]))})
			rest = rest[len(parts[0]):]
		}
		entries = append(entries, entry)
	}
	return NewDocument(entries), nil
}
