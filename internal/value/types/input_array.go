package types

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// ErrMultidimensional refuses an array of arrays.
var ErrMultidimensional = pgerr.Unsupported("an array of more than one dimension")

// CheckBounds refuses an array whose subscripts would not fit an integer.
func (a Array) CheckBounds() error {
	if int(a.Lower)+len(a.Elements) > math.MaxInt32 {
		return pgerr.New(pgerr.ProgramLimitExceeded, "array lower bound is too large: %d", a.Lower)
	}
	return nil
}

var arrayBounds = regexp.MustCompile(`^\[(?:([-+]?\d+):)?([-+]?\d+)\]\s*(=|\[)\s*`)

func parseArray(env *Env, t Type, input string) (Value, error) {
	array, texts, err := Array{Lower: 1}, []Value(nil), error(nil)
	if t.isCatalogVector() {
		array.Lower = 0
		for field := range strings.FieldsSeq(input) {
			texts = append(memory.Grow(texts, 1), BytesValue(field))
		}
	} else if array.Lower, texts, err = splitArray(input); err != nil {
		return Null, err
	}
	array.Elements = texts
	for i, text := range texts {
		if !text.Null {
			if array.Elements[i], err = parseText(env, t.Element(), text.Bytes); err != nil {
				return Null, err
			}
		}
	}
	return array.Pack(t), array.CheckBounds()
}

func splitArray(input string) (lower int32, elements []Value, err error) {
	malformed := func(detail string) error {
		return pgerr.New(pgerr.InvalidTextRepresentation, `malformed array literal: "%s"`, input).WithDetail("%s", detail)
	}
	text, first, last := TrimSpace(input), int64(1), int64(0)
	bounds := arrayBounds.FindStringSubmatch(text)
	if bounds != nil {
		if bounds[3] == "[" {
			return 0, nil, ErrMultidimensional
		}
		if bounds[1] != "" {
			first, _ = strconv.ParseInt(bounds[1], 10, 32) // a bound out of range fails the checks of length below
		}
		if last, _ = strconv.ParseInt(bounds[2], 10, 32); last < first {
			return 0, nil, pgerr.New(pgerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
		}
		text = text[len(bounds[0]):]
	}
	text, opens := strings.CutPrefix(text, "{")
	switch text = TrimSpace(text); {
	case !opens:
		return 0, nil, malformed(`Array value must start with "{" or dimension information.`)
	case strings.HasPrefix(text, "{"):
		return 0, nil, ErrMultidimensional
	}
	for more := text != "}"; more; {
		element, rest, ok := cutArrayElement(text)
		if !ok || rest[0] != ',' && rest != "}" {
			return 0, nil, malformed("Elements must be separated by commas, and end with a closing brace.")
		}
		elements, text, more = append(memory.Grow(elements, 1), element), rest[1:], rest != "}"
	}
	if bounds != nil && int64(len(elements)) != last-first+1 {
		return 0, nil, malformed("Specified array dimensions do not match array contents.")
	}
	return int32(first), elements, nil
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
