package function

import (
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/regex"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	for operator, flags := range map[string]string{"~": "", "!~": "", "~*": "i", "!~*": "i"} {
		DefineFor(matchedTypes, operator+"($, text) bool", Lift2(func(c *Call, text, pattern []byte) (bool, error) {
			re, err := compiledFrom(c, pattern, func(pattern string) (*regex.Regex, error) { return regex.Compile(pattern, flags, c.ascii) })
			if err == nil && re.MayFail() {
				err = c.Canceled()
			}
			if err != nil {
				return false, err
			}
			matches, err := re.Match(c.Context, text)
			return matches != (operator[0] == '!'), err
		}).Guarded(1, func(pattern types.Value) bool {
			re, err := regex.Compile(pattern.Bytes, flags, false)
			return err == nil && !re.MayFail()
		}).Testing(Pattern{Negated: operator[0] == '!'}).AsRevised().Collated())
	}
	Define(`similar_to_escape(text, text = \) text`, Checked2(fromSimilar))
	Define("substring(text, text) text", Lift2(firstGroup).AsRevised().Collated())
	Define("substring(text, text, text) text", Lift3(func(c *Call, text, pattern, escape string) (types.Value, error) {
		pattern, err := fromSimilar(pattern, escape)
		if err != nil {
			return types.Null, err
		}
		return firstGroup(c, text, pattern)
	}).AsRevised().Collated())

	Define("regexp_like(text, text, text = ) bool", searching("regexp_like", "f", func(_ *Call, s search) (types.Value, error) {
		return types.BoolValue(s.match != nil), nil
	}))
	Define("regexp_match(text, text, text = ) text[]", searching("regexp_match", "f", func(_ *Call, s search) (types.Value, error) { return s.groups(), nil }))
	Define("regexp_count(text, text, int4 = 1, text = ) int4", searching("regexp_count", "sf", func(c *Call, s search) (count types.Value, err error) {
		for ; s.match != nil && err == nil; err = s.advance(c) {
			count.Int++
		}
		return count, err
	}))
	Define("regexp_substr(text, text, int4 = 1, int4 = 1, text = , int4 = 0) text", searching("regexp_substr", "snfg", func(_ *Call, s search) (types.Value, error) {
		return s.group(s.wanted), nil
	}))
	Define("regexp_instr(text, text, int4 = 1, int4 = 1, int4 = 0, text = , int4 = 0) int4", searching("regexp_instr", "snefg", func(_ *Call, s search) (types.Value, error) {
		if s.group(s.wanted).Null {
			return types.IntValue(0), nil
		}
		return types.IntValue(int64(utf8.RuneCountInString(s.text[:s.match[2*s.wanted+s.end]])) + 1), nil
	}))
	Define("regexp_replace(text, text, text, text = ) text", searching("", "rf", replaceMatches))
	Define("regexp_replace(text, text, text, int4) text", searching("", "rs", replaceMatches))
	Define("regexp_replace(text, text, text, int4, int4, text = ) text", searching("", "rsNf", replaceMatches))
	Define("regexp_split_to_array(text, text, text = ) text[]", searching("regexp_split_to_array", "f", func(c *Call, s search) (types.Value, error) {
		parts, err := s.split(c)
		if err != nil {
			return types.Null, err
		}
		return c.packed(types.Array{Lower: 1, Elements: parts})
	}))
	Define("regexp_split_to_table(text, text, text = ) text", ListOf(func(c *Call, _ []types.Type, args []types.Value) ([]types.Value, error) {
		s, err := startSearch(c, "regexp_split_to_table", "f", args)
		if err != nil {
			return nil, err
		}
		return s.split(c)
	}).AsRevised().Collated())
	Define("regexp_matches(text, text, text = ) text[]", SetOf(func(c *Call, _ []types.Type, args []types.Value) (func() (types.Value, bool, error), error) {
		s, err := startSearch(c, "", "f", args)
		return func() (groups types.Value, ok bool, err error) {
			if groups = s.groups(); !groups.Null && s.Global {
				return groups, true, s.advance(c)
			}
			s.match = nil
			return groups, !groups.Null, nil
		}, err
	}).AsRevised().Collated())
}

func fromSimilar(pattern, escape string) (string, error) {
	characters := append([]rune(escape), -1)
	if len(characters) > 2 {
		return "", errEscapeString
	}
	return regex.FromSimilar(pattern, characters[0])
}

func firstGroup(c *Call, text, pattern string) (types.Value, error) {
	s, err := startSearch(c, "", "", []types.Value{types.BytesValue(text), types.BytesValue(pattern)})
	if err != nil {
		return types.Null, err
	}
	return s.group(min(s.Groups(), 1)), nil
}

// search is a text, with an expression's current match in it.
type search struct {
	*regex.Search
	text, replacement string
	match             []int
	// wanted is the group that is asked for, and end is 1 if its end is.
	wanted, end int
	// all is set if every match is to be replaced.
	all bool
}

func searching(name, roles string, compute func(*Call, search) (types.Value, error)) Function {
	return Lift(func(c *Call) (types.Value, error) {
		args := make([]types.Value, len(c.Args))
		for i := range args {
			args[i] = c.Arg(i)
		}
		s, err := startSearch(c, name, roles, args)
		if err != nil {
			return types.Null, err
		}
		return compute(c, s)
	}).AsRevised().Collated()
}

// regexpNumbers gives the name and the range of each argument that is a number.
var regexpNumbers = map[rune]struct {
	name        string
	least, most int64
}{'s': {"start", 1, 1 << 31}, 'n': {"n", 1, 1 << 31}, 'N': {"n", 0, 1 << 31}, 'e': {"endoption", 0, 1}, 'g': {"subexpr", 0, 1 << 31}}

// startSearch reads a text, a pattern, and further arguments with the given roles: f for flags, r for the replacement,
// or a key of regexpNumbers. If a function's name is given, it refuses the flag g.
func startSearch(c *Call, name, roles string, args []types.Value) (s search, err error) {
	s.text = args[0].Bytes
	flags, start, nth := "", 0, int64(1)
	for i, role := range roles {
		arg := args[2+i]
		if number, ok := regexpNumbers[role]; ok && (arg.Int < number.least || arg.Int > number.most) {
			return s, invalidParameter(`invalid value for parameter "%s": %d`, number.name, arg.Int)
		}
		switch role {
		case 'f':
			flags = arg.Bytes
		case 'r':
			s.replacement = arg.Bytes
		case 's':
			start = types.RuneOffset(s.text+" ", int(arg.Int-1))
		case 'e':
			s.end = int(arg.Int)
		case 'g':
			s.wanted = int(arg.Int)
		default:
			nth = arg.Int
		}
	}
	re, err := compiledFrom(c, flags+"\x00"+args[1].Bytes, func(string) (*regex.Regex, error) { return regex.Compile(args[1].Bytes, flags, c.ascii) })
	if err == nil && re.MayFail() {
		err = c.Canceled()
	}
	if err != nil {
		return s, err
	}
	if s.Search = re.Search(c.Context, []byte(s.text)); s.Global && name != "" {
		return s, invalidParameter(`%s() does not support the "global" option`, name)
	}
	if s.all = nth == 0 || s.Global && !strings.Contains(roles, "N"); s.Groups() == 0 && s.wanted == 1 {
		s.wanted = 0
	}
	for s.match, err = s.Find(start); nth > 1 && s.match != nil && err == nil; nth-- {
		err = s.advance(c)
	}
	return s, err
}

func (s *search) advance(c *Call) (err error) {
	if s.match, err = s.Next(s.match); err != nil {
		return err
	}
	return c.Canceled()
}

func (s *search) group(i int) types.Value {
	if 2*i >= len(s.match) || s.match[2*i] < 0 {
		return types.Null
	}
	return types.BytesValue(s.text[s.match[2*i]:s.match[2*i+1]])
}

// groups returns the array of the groups, or of the whole match if there are none.
func (s *search) groups() types.Value {
	if s.match == nil {
		return types.Null
	}
	var groups []types.Value
	for i := min(s.Groups(), 1); i <= s.Groups(); i++ {
		groups = append(groups, s.group(i))
	}
	return types.PackArray(types.Of(types.TextArrayOID), groups...)
}

// split ignores an empty match at either end, or right after another match.
func (s *search) split(c *Call) (parts []types.Value, err error) {
	from := 0
	for ; s.match != nil && err == nil; err = s.advance(c) {
		if s.match[0] < len(s.text) && s.match[1] > from {
			parts, from = append(memory.Grow(parts, 1), types.BytesValue(s.text[from:s.match[0]])), s.match[1]
		}
	}
	return append(parts, types.BytesValue(s.text[from:])), err
}

func replaceMatches(c *Call, s search) (_ types.Value, err error) {
	result, from := c.scratch[:0], 0
	for ; s.match != nil && err == nil; err = s.advance(c) {
		result, from = append(result, s.text[from:s.match[0]]...), s.match[1]
		for rest := s.replacement; rest != ""; {
			text, length := rest[:1], 1
			if len(rest) > 1 && rest[0] == '\\' {
				if group := strings.IndexByte("&123456789", rest[1]); group >= 0 {
					text, length = s.group(group).Bytes, 2
				} else if rest[1] == '\\' {
					length = 2
				}
			}
			if err := c.Reserve(int64(len(result) + len(text))); err != nil {
				return types.Null, err
			}
			result, rest = append(result, text...), rest[length:]
		}
		if !s.all {
			break
		}
	}
	c.scratch = result
	return types.BytesValue(string(result) + s.text[from:]), err
}
