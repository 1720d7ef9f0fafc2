package function

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/regex"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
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
	Define("substring(text, text) text", searching("", "", firstGroup))
	Define("substring(text, text, text) text", Lift3(func(c *Call, text, pattern, escape string) (types.Value, error) {
		pattern, err := fromSimilar(pattern, escape)
		if err != nil {
			return types.Null, err
		}
		s, err := startSearch(c, "", "", []types.Value{types.BytesValue(text), types.BytesValue(pattern)})
		if err != nil {
			return types.Null, err
		}
		return firstGroup(c, s)
	}).AsRevised().Collated())

	Define("regexp_like(text, text, text = ) bool", searching("regexp_like", "f", func(_ *Call, s *search) (types.Value, error) {
		return types.BoolValue(s.match != nil), nil
	}))
	Define("regexp_match(text, text, text = ) text[]", searching("regexp_match", "f", func(_ *Call, s *search) (types.Value, error) { return s.groups(), nil }))
	Define("regexp_count(text, text, int4 = 1, text = ) int4", searching("regexp_count", "sf", func(c *Call, s *search) (count types.Value, err error) {
		for ; s.match != nil && err == nil; err = s.advance(c) {
			count.Int++
		}
		return count, err
	}))
	Define("regexp_substr(text, text, int4 = 1, int4 = 1, text = , int4 = 0) text", searching("regexp_substr", "snfg", func(_ *Call, s *search) (types.Value, error) {
		return s.group(s.wanted), nil
	}))
	Define("regexp_instr(text, text, int4 = 1, int4 = 1, int4 = 0, text = , int4 = 0) int4", searching("regexp_instr", "snefg", func(_ *Call, s *search) (types.Value, error) {
		if s.group(s.wanted).Null {
			return types.IntValue(0), nil
		}
		return types.IntValue(int64(utf8.RuneCount(s.text[:s.match[2*s.wanted+s.end]])) + 1), nil
	}))
	Define("regexp_replace(text, text, text, text = ) text", searching("", "rf", replaceMatches))
	Define("regexp_replace(text, text, text, int4) text", searching("", "rs", replaceMatches))
	Define("regexp_replace(text, text, text, int4, int4, text = ) text", searching("", "rsNf", replaceMatches))
	Define("regexp_split_to_array(text, text, text = ) text[]", searching("regexp_split_to_array", "f", func(c *Call, s *search) (types.Value, error) {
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

func firstGroup(_ *Call, s *search) (types.Value, error) { return s.group(min(s.Groups(), 1)), nil }

// search is a text, with an expression's current match in it.
type search struct {
	*regex.Search
	text        []byte
	replacement string
	// The search is for the nth match after skipping some characters.
	skipped int
	nth     int64
	match   []int
	// wanted is the group that is asked for, and end is 1 if its end is.
	wanted, end int
	// all is set if every match is to be replaced.
	all bool
}

func searching[R datum](name, roles string, compute func(*Call, *search) (R, error)) Function {
	return Lift(func(c *Call) (result R, err error) {
		s, _ := c.compiled.(*search)
		if c.Row == 0 || slices.ContainsFunc(c.Args[1:], func(arg *vector.Vector) bool { return !arg.Constant }) {
			args := make([]types.Value, len(c.Args)-1)
			for i := range args {
				args[i] = c.Arg(1 + i)
			}
			s, err = prepareSearch(c, name, roles, args)
		}
		if err == nil {
			err = s.start(c, c.Args[0].Bytes(c.Row))
		}
		if err != nil {
			return result, err
		}
		return compute(c, s)
	}).AsRevised().Collated()
}

// regexpNumbers gives the name and the range of each argument that is a number.
var regexpNumbers = map[rune]struct {
	name        string
	least, most int64
}{'s': {"start", 1, 1 << 31}, 'n': {"n", 1, 1 << 31}, 'N': {"n", 0, 1 << 31}, 'e': {"endoption", 0, 1}, 'g': {"subexpr", 0, 1 << 31}}

// startSearch is prepareSearch for arguments that start with the text.
func startSearch(c *Call, name, roles string, args []types.Value) (*search, error) {
	s, err := prepareSearch(c, name, roles, args[1:])
	if err != nil {
		return nil, err
	}
	return s, s.start(c, []byte(args[0].Bytes))
}

// prepareSearch reads a pattern, and further arguments with the given roles: f for flags, r for the replacement,
// or a key of regexpNumbers. If a function's name is given, it refuses the flag g.
func prepareSearch(c *Call, name, roles string, args []types.Value) (*search, error) {
	s, flags := search{nth: 1}, ""
	for i, role := range roles {
		arg := args[1+i]
		if number, ok := regexpNumbers[role]; ok && (arg.Int < number.least || arg.Int > number.most) {
			return nil, invalidParameter(`invalid value for parameter "%s": %d`, number.name, arg.Int)
		}
		switch role {
		case 'f':
			flags = arg.Bytes
		case 'r':
			s.replacement = arg.Bytes
		case 's':
			s.skipped = int(arg.Int - 1)
		case 'e':
			s.end = int(arg.Int)
		case 'g':
			s.wanted = int(arg.Int)
		default:
			s.nth = arg.Int
		}
	}
	kept, err := compiledFrom(c, flags+"\x00"+args[0].Bytes, func(string) (*search, error) {
		re, err := regex.Compile(args[0].Bytes, flags, c.ascii)
		if err != nil {
			return nil, err
		}
		return &search{Search: re.Search(c.Context, nil)}, nil
	})
	if err != nil {
		return nil, err
	}
	if s.Search = kept.Search; s.Global && name != "" {
		return nil, invalidParameter(`%s() does not support the "global" option`, name)
	}
	if s.all = s.nth == 0 || s.Global && !strings.Contains(roles, "N"); s.Groups() == 0 && s.wanted == 1 {
		s.wanted = 0
	}
	*kept = s
	return kept, nil
}

func (s *search) start(c *Call, text []byte) (err error) {
	if s.MayFail() {
		if err := c.Canceled(); err != nil {
			return err
		}
	}
	from := 0
	if s.skipped > 0 {
		from = types.RuneOffset(string(text)+" ", s.skipped)
	}
	s.text = text
	s.Restart(text)
	s.match, err = s.Find(from)
	for nth := s.nth; nth > 1 && s.match != nil && err == nil; nth-- {
		err = s.advance(c)
	}
	return err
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
	return types.BytesValue(string(s.groupText(i)))
}

// groupText is empty for a group that took no part.
func (s *search) groupText(i int) []byte {
	if 2*i >= len(s.match) || s.match[2*i] < 0 {
		return nil
	}
	return s.text[s.match[2*i]:s.match[2*i+1]]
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
	text, from := string(s.text), 0
	for ; s.match != nil && err == nil; err = s.advance(c) {
		if s.match[0] < len(s.text) && s.match[1] > from {
			parts, from = append(memory.Grow(parts, 1), types.BytesValue(text[from:s.match[0]])), s.match[1]
		}
	}
	return append(parts, types.BytesValue(text[from:])), err
}

func replaceMatches(c *Call, s *search) (_ []byte, err error) {
	result, from := c.scratch[:0], 0
	for ; s.match != nil && err == nil; err = s.advance(c) {
		result, from = append(result, s.text[from:s.match[0]]...), s.match[1]
		for rest := s.replacement; rest != ""; rest = rest[1:] {
			group := -1
			if len(rest) > 1 && rest[0] == '\\' {
				if group = strings.IndexByte("&123456789", rest[1]); group >= 0 || rest[1] == '\\' {
					rest = rest[1:]
				}
			}
			var text []byte
			if group >= 0 {
				text = s.groupText(group)
			}
			if length := len(result) + len(text); length >= cap(result) {
				if err := c.Reserve(int64(length + 1)); err != nil {
					return nil, err
				}
			}
			if result = append(result, text...); group < 0 {
				result = append(result, rest[0])
			}
		}
		if !s.all {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return c.Built(append(result, s.text[from:]...))
}
