package function

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	Define("lower(text) text", recasing(letters.appendLower))
	Define("upper(text) text", recasing(letters.appendUpper))
	Define("initcap(text) text", recasing(letters.appendInitialCapitals))
}

// recasing is the body of a function that changes the case of text.
func recasing(rewrite func(l letters, dst, text []byte) []byte) Function {
	return Batchwise(func(c *Call, rows int) error {
		for row := range rows {
			if c.Out.AppendBuilt(rewrite(c.letters(), c.Out.Data, c.Args[0].Bytes(row))); len(c.Out.Data) > vector.BatchBytes {
				if err := c.Reserve(0); err != nil {
					return err
				}
			}
		}
		return nil
	}).AsInfallible().Collated()
}

// letters changes the case of Unicode's letters, or only of ASCII's.
type letters struct {
	ascii bool
	// language, if set, has rules of its own, such as that the capital of ß is SS.
	language *language.Tag
}

func (c *Call) letters() letters { return letters{c.ascii, c.language} }

// needsLanguage reports whether text may change otherwise than letter by letter. In ASCII only the Turkic i does.
func (l letters) needsLanguage(text []byte) bool {
	if l.language == nil {
		return false
	}
	base, _, _ := l.language.Raw()
	return base.String() == "tr" || base.String() == "az" || slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
}

func (l letters) appendLower(dst, text []byte) []byte {
	if l.needsLanguage(text) {
		return append(dst, cases.Lower(*l.language).Bytes(text)...)
	}
	return l.appendInCase(dst, text, 'A', unicode.ToLower)
}
func (l letters) appendUpper(dst, text []byte) []byte {
	if l.needsLanguage(text) {
		return append(dst, cases.Upper(*l.language).Bytes(text)...)
	}
	return l.appendInCase(dst, text, 'a', unicode.ToUpper)
}

// appendInCase maps each character. In ASCII that flips the case of the alphabet which starts at first.
func (l letters) appendInCase(dst, text []byte, first byte, mapping func(rune) rune) []byte {
	start := len(dst)
	dst = append(dst, text...)
	for i, c := range text {
		if c >= utf8.RuneSelf && !l.ascii {
			return append(dst[:start+i], bytes.Map(mapping, text[i:])...)
		}
		dst[start+i] = c ^ byte(types.BoolInt(c-first < 26))<<5
	}
	return dst
}

func (l letters) appendInitialCapitals(dst, text []byte) []byte {
	if l.language != nil {
		return append(dst, cases.Title(*l.language).Bytes(text)...)
	}
	inWord := false
	for _, r := range string(text) {
		known := !l.ascii || r < utf8.RuneSelf
		switch {
		case !known:
			dst = utf8.AppendRune(dst, r)
		case inWord:
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		default:
			dst = utf8.AppendRune(dst, unicode.ToUpper(r))
		}
		inWord = known && (unicode.IsLetter(r) || unicode.IsDigit(r))
	}
	return dst
}
