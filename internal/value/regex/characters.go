package regex

import (
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"
)

type charClass func(rune) bool

type span struct{ from, to rune }

type charSet struct {
	spans   []span
	classes []charClass
	negated bool
}

func (s *charSet) isAny() bool { return s.negated && len(s.spans)+len(s.classes) == 0 }

func (s *charSet) contains(c rune) bool {
	return s.negated != (slices.ContainsFunc(s.spans, func(s span) bool { return s.from <= c && c <= s.to }) ||
		slices.ContainsFunc(s.classes, func(class charClass) bool { return class(c) }))
}

// classes are those of PostgreSQL under the GNU C library's locale C.UTF-8.
var classes = map[string]charClass{
	"alpha": isAlpha,
	"digit": isDigit,
	"alnum": isAlnum,
	"word":  isWord,
	"upper": func(c rune) bool {
		return unicode.ToLower(c) != c || unicode.In(c, unicode.Lu, unicode.Other_Uppercase)
	},
	"lower": func(c rune) bool {
		return unicode.ToUpper(c) != c || unicode.In(c, unicode.Ll, unicode.Other_Lowercase)
	},
	"space":  isSpace,
	"print":  isPrint,
	"graph":  func(c rune) bool { return isPrint(c) && !isSpace(c) },
	"punct":  func(c rune) bool { return isPrint(c) && !isSpace(c) && !isAlnum(c) },
	"blank":  func(c rune) bool { return c == ' ' || c == '\t' },
	"cntrl":  unicode.IsControl,
	"ascii":  func(c rune) bool { return c < utf8.RuneSelf },
	"xdigit": func(c rune) bool { return unicode.Is(unicode.ASCII_Hex_Digit, c) },
}

func isDigit(c rune) bool { return '0' <= c && c <= '9' }
func isAlnum(c rune) bool { return isDigit(c) || isAlpha(c) }
func isWord(c rune) bool  { return c == '_' || isAlnum(c) }

// isAlpha takes in the digits of other scripts, and the marks that their words are written with.
func isAlpha(c rune) bool {
	if c < utf8.RuneSelf {
		return unicode.IsLetter(c)
	}
	return unicode.In(c, unicode.L, unicode.Nd, unicode.Nl, unicode.Other_Alphabetic)
}

// isSpace leaves out NEL, and the spaces that forbid a break.
func isSpace(c rune) bool {
	return unicode.IsSpace(c) && c != '\u0085' && c != '\u00a0' && c != '\u2007' && c != '\u202f'
}

func isPrint(c rune) bool { return unicode.IsGraphic(c) || unicode.In(c, unicode.Cf, unicode.Co) }

func (o *options) class(name string) charClass {
	if o.foldCase && (name == "upper" || name == "lower") {
		name = "alpha"
	}
	class := classes[name]
	if o.ascii && name != "cntrl" {
		return func(c rune) bool { return c < utf8.RuneSelf && class(c) }
	}
	return class
}

func (o *options) isWord(c rune) bool { return (c < utf8.RuneSelf || !o.ascii) && isWord(c) }

// cases returns the characters that one in a pattern stands for.
func (o *options) cases(c rune) (lower, upper rune) {
	if !o.foldCase || o.ascii && c >= utf8.RuneSelf {
		return c, c
	}
	return unicode.ToLower(c), unicode.ToUpper(c)
}

// spell returns a range of characters in all the cases that count.
func (o *options) spell(from, to rune) []span {
	if lower, upper := o.cases(from); from == to {
		return []span{{lower, lower}, {upper, upper}}
	}
	spans := []span{{from, to}}
	if !o.foldCase {
		return spans
	}
	for _, cased := range unicode.CaseRanges {
		for c := max(from, rune(cased.Lo)); c <= min(to, rune(cased.Hi)); c++ {
			lower, upper := o.cases(c)
			for _, other := range [...]rune{lower, upper} {
				if other < from || other > to {
					spans = append(spans, span{other, other})
				}
			}
		}
	}
	return spans
}

func (o *options) complement(set charSet) charSet {
	if set.negated = true; o.dotStopsAtLine {
		set.spans = append(set.spans, span{'\n', '\n'})
	}
	return set
}

// letter stands for all the characters that an expression cannot tell apart. Zero means that it is not yet known.
type letter int32

// alphabet sorts characters into letters as texts bring them.
type alphabet struct {
	sets  []charSet
	ascii [utf8.RuneSelf]letter
	// pages holds the others, 256 to a page.
	pages []*[256]letter
	// members has for each letter, from 1, the indexes of the sets that contain it.
	members   [][]int32
	byMembers map[string]letter
}

func (a *alphabet) letterOf(c rune) letter {
	var known *letter
	if page := int(c >> 8); c < utf8.RuneSelf {
		known = &a.ascii[c]
	} else {
		if page >= len(a.pages) {
			a.pages = append(a.pages, make([]*[256]letter, page+1-len(a.pages))...)
		}
		if a.pages[page] == nil {
			a.pages[page] = new([256]letter)
		}
		known = &a.pages[page][c&0xff]
	}
	if *known == 0 {
		*known = a.classify(c)
	}
	return *known
}

func (a *alphabet) classify(c rune) letter {
	var members []int32
	for i := range a.sets {
		if a.sets[i].contains(c) {
			members = append(members, int32(i))
		}
	}
	key := string(appendKey(nil, members))
	if a.byMembers == nil {
		a.byMembers = map[string]letter{}
	}
	if a.byMembers[key] == 0 {
		a.members = append(a.members, members)
		a.byMembers[key] = letter(len(a.members))
	}
	return a.byMembers[key]
}

func (a *alphabet) contains(set int32, l letter) bool {
	_, found := slices.BinarySearch(a.members[l-1], set)
	return found
}

func appendKey(key []byte, numbers []int32) []byte {
	for _, n := range numbers {
		key = binary.LittleEndian.AppendUint32(key, uint32(n))
	}
	return key
}
