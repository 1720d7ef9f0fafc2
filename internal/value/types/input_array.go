package types

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

func parseArray(env *Env, t Type, input string) (_ Value, err error) {
	var array Array
	if t.isCatalogVector() {
		for field := range strings.FieldsSeq(input) {
			array.Elements = append(memory.Grow(array.Elements, 1), BytesValue(field))
		}
	} else if array, err = splitArray(input); err != nil {
		return Null, err
	}
	element := t.Element()
	for i, text := range array.Elements {
		if !text.Null {
			if array.Elements[i], err = parseText(env, element, text.Bytes); err != nil {
				return Null, err
			}
		}
	}
	return array.Pack(t), nil
}

// arraySplitter reads the structure of an array's text.
type arraySplitter struct {
	input, rest string
	// lengths has that of each dimension, or 0 until an item of it has ended. It stops growing at the first element.
	lengths  []int64
	elements []Value
}

// splitArray returns an array of the elements' texts.
func splitArray(input string) (Array, error) {
	s := arraySplitter{input: input, rest: input}
	declared, err := s.bounds()
	if err != nil {
		return Array{}, err
	}
	if !s.take("{") {
		return Array{}, s.malformed(`Array value must start with "{" or dimension information.`)
	}
	if !s.take("}") {
		if err := s.items(0); err != nil {
			return Array{}, err
		}
	}
	if TrimSpace(s.rest) != "" {
		return Array{}, s.malformed("Junk after closing right brace.")
	}
	if declared == nil {
		for _, length := range s.lengths {
			declared = append(declared, Dimension{1, length})
		}
	}
	if !slices.EqualFunc(declared, s.lengths, func(d Dimension, length int64) bool { return d.Length == length }) {
		return Array{}, s.malformed("Specified array dimensions do not match array contents.")
	}
	_, err = ArraySize(declared)
	return Shaped(declared, s.elements), err
}

func (s *arraySplitter) malformed(detail string) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, `malformed array literal: "%s"`, s.input).WithDetail("%s", detail)
}

// take moves past white space, and then past a mark if that comes next.
func (s *arraySplitter) take(mark string) (found bool) {
	s.rest, found = strings.CutPrefix(strings.TrimLeft(s.rest, spaces), mark)
	return found
}

var arrayBounds = regexp.MustCompile(`^(?:([-+]?\d+):)?([-+]?\d+)\]`)

// bounds reads what may come before the braces, as in [0:1][3]=.
func (s *arraySplitter) bounds() (declared []Dimension, _ error) {
	for s.take("[") {
		if err := CheckDimensionCount(len(declared) + 1); err != nil {
			return nil, err
		}
		match := arrayBounds.FindStringSubmatch(s.rest)
		if match == nil {
			return nil, s.malformed("Array dimensions must be written as [upper] or [lower:upper].")
		}
		lower, lowerErr := strconv.ParseInt(cmp.Or(match[1], "1"), 10, 32)
		upper, upperErr := strconv.ParseInt(match[2], 10, 32)
		switch {
		case lowerErr != nil || upperErr != nil:
			return nil, pgerr.New(pgerr.ProgramLimitExceeded, "array bound is out of integer range")
		case upper < lower:
			return nil, pgerr.New(pgerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
		}
		declared, s.rest = append(declared, Dimension{lower, upper - lower + 1}), s.rest[len(match[0]):]
	}
	if declared != nil && !s.take("=") {
		return nil, s.malformed(`Missing "=" after array dimensions.`)
	}
	return declared, nil
}

const (
	raggedDetail    = "Multidimensional arrays must have sub-arrays with matching dimensions."
	separatorDetail = "Elements must be separated by commas, and end with a closing brace."
)

// items reads what follows an opening brace, up to and with the closing one.
func (s *arraySplitter) items(depth int) error {
	if depth == len(s.lengths) {
		if err := CheckDimensionCount(depth + 1); err != nil {
			return err
		}
		s.lengths = append(s.lengths, 0)
	}
	var count int64
	for more := true; more; count, more = count+1, s.take(",") {
		switch isArray := s.take("{"); {
		case len(s.elements) > 0 && isArray != (depth+1 < len(s.lengths)):
			return s.malformed(raggedDetail)
		case isArray:
			if err := s.items(depth + 1); err != nil {
				return err
			}
		default:
			element, rest, ok := cutArrayElement(s.rest)
			if !ok {
				return s.malformed(separatorDetail)
			}
			s.elements, s.rest = append(memory.Grow(s.elements, 1), element), rest
		}
	}
	switch {
	case !s.take("}"):
		return s.malformed(separatorDetail)
	case s.lengths[depth] != 0 && s.lengths[depth] != count:
		return s.malformed(raggedDetail)
	}
	s.lengths[depth] = count
	return nil
}

// cutArrayElement reads one element. If it succeeds, rest is not empty and starts after any white space.
func cutArrayElement(text string) (element Value, rest string, ok bool) {
	text, quoted := strings.CutPrefix(strings.TrimLeft(text, spaces), `"`)
	var content []byte
	kept, escaped := 0, false // kept leaves out trailing white space
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			content, kept, escaped = append(content, text[i]), len(content)+1, true
		case quoted && c == '"':
			rest = strings.TrimLeft(text[i+1:], spaces)
			return BytesValue(string(content)), rest, rest != ""
		case !quoted && strings.IndexByte(`{},"`, c) >= 0:
			if element = BytesValue(string(content[:kept])); !escaped && strings.EqualFold(element.Bytes, "null") {
				element = Null
			}
			return element, text[i:], kept > 0
		default:
			if content = append(content, c); !IsSpace(c) {
				kept = len(content)
			}
		}
	}
	return Null, "", false
}
