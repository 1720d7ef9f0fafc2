package template

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Number is a compiled template for numbers.
type Number struct {
	items []numberItem
	// whole and decimals count the places of digits. shifted counts those after V, which are among the whole ones.
	whole, decimals, shifted int
	// firstZero and lastZero are the places, counted from 0, between which zeros are always shown, or -1.
	firstZero, lastZero int
	has                 map[string]bool
	// signLast is set if no whole digit follows S.
	signLast bool
}

// numberItem is a key in upper case or, if that is empty, a literal.
type numberItem struct {
	key, written string
}

var numberKeys = strings.Fields("9 0 . , D G L FM MI PL PR RN SG S TH V EEEE B C")

// CompileNumber reads a template.
func CompileNumber(text string) (*Number, error) {
	n := &Number{has: map[string]bool{}, firstZero: -1, lastZero: -1}
	for text != "" {
		var item numberItem
		if at := slices.IndexFunc(numberKeys, func(key string) bool { _, ok := cutKey(text, key); return ok }); at >= 0 {
			item = numberItem{numberKeys[at], text[:len(numberKeys[at])]}
			text = text[len(item.key):]
		} else {
			item.written, text = cutLiteral(text)
		}
		if fault := n.add(item); fault != "" {
			return nil, pgerr.New(pgerr.SyntaxError, "%s", fault)
		}
	}
	return n, nil
}

func (n *Number) add(item numberItem) (fault string) {
	key, signs := strings.Replace(item.key, "D", ".", 1), n.has["MI"] || n.has["PL"] || n.has["SG"]
	isSign := key == "MI" || key == "PL" || key == "SG"
	switch {
	case n.has["EEEE"] && key != "":
		return `"EEEE" must be the last pattern used`
	case key == "EEEE" && (signs || n.has["FM"] || n.has["S"] || n.has["PR"] || n.has["RN"] || n.has["V"]):
		return `"EEEE" is incompatible with other formats`
	case key == "." && n.has["."]:
		return "multiple decimal points"
	case key == "." && n.has["V"], key == "V" && n.has["."]:
		return `cannot use "V" and decimal point together`
	case (key == "S" || key == "PR") && (signs || n.has["S"]), (isSign || key == "S") && (n.has["S"] || n.has["PR"]):
		return "cannot use two ways to show the sign together"
	case (key == "9" || key == "0") && n.has["PR"]:
		return `"` + key + `" must be ahead of "PR"`
	case key == "S":
		n.signLast = true
	case key == "9" || key == "0":
		if key == "0" {
			if n.lastZero = n.whole + n.decimals; n.firstZero < 0 && !n.has["."] {
				n.firstZero = n.whole
			}
		}
		n.signLast = n.signLast && n.has["."]
		n.shifted += int(types.BoolInt(n.has["V"]))
		n.decimals += int(types.BoolInt(n.has["."]))
		n.whole += int(types.BoolInt(!n.has["."]))
	}
	n.has[key], n.items = true, append(n.items, numberItem{key, item.written})
	return ""
}

// Format prints a numeric.
func (n *Number) Format(numeric string) string {
	switch {
	case n.has["RN"]:
		return n.formatRoman(numeric)
	case n.has["EEEE"]:
		return n.formatScientific(numeric)
	case types.IsFiniteNumeric(numeric):
		d := types.DecimalOf(numeric)
		d.Scale -= n.shifted
		numeric = d.Round(n.decimals).String()
	}
	return n.formatRounded(numeric, n.decimals)
}

// The digits that each type of float is sure of.
const (
	Float4Digits = 6
	Float8Digits = 15
)

// FormatFloat prints a finite float, and leaves out the decimals past the digits of its type.
func (n *Number) FormatFloat(f float64, digits int) string {
	switch {
	case n.has["RN"]:
		return n.formatRoman(strconv.FormatFloat(f, 'f', 0, 64))
	case n.has["EEEE"]:
		return fmt.Sprintf("% .*e", n.decimals, f)
	}
	if f *= math.Pow10(n.shifted); digits == Float4Digits {
		f = float64(float32(f))
	}
	decimals := min(max(digits-len(strconv.FormatFloat(math.Abs(f), 'f', 0, 64)), 0), n.decimals)
	return n.formatRounded(strconv.FormatFloat(f, 'f', decimals, 64), decimals)
}

func (n *Number) formatRounded(numeric string, decimals int) string {
	body, negative := strings.CutPrefix(numeric, "-")
	whole, fraction, hasPoint := strings.Cut(body, ".")
	if len(whole) > n.whole {
		whole, fraction, hasPoint = strings.Repeat("#", n.whole), strings.Repeat("#", decimals), true
	}
	shown := len(fraction)
	if n.has["FM"] {
		shown = min(max(len(strings.TrimRight(fraction, "0")), n.lastZero+1-n.whole), shown)
	}
	if whole == "0" && fraction != "" && n.firstZero < 0 && (shown > 0 || !n.has["FM"]) {
		whole = ""
	}
	if n.firstZero >= 0 {
		whole = strings.Repeat("0", max(n.whole-n.firstZero-len(whole), 0)) + whole
	}
	return n.lay(strings.Repeat(" ", n.whole-len(whole))+whole+fraction[:shown], negative, hasPoint)
}

// signs returns what goes right before the digits, and right after them.
func (n *Number) signs(negative bool, blank string) (before, after string) {
	sign := "+-"[types.BoolInt(negative):][:1]
	switch {
	case n.has["S"] && n.signLast:
		return "", sign
	case n.has["S"]:
		return sign, ""
	case n.has["PR"] && negative:
		return "<", ">"
	case n.has["PR"]:
		return blank, blank
	case n.has["MI"] || n.has["SG"]:
		return "", ""
	case negative:
		return sign, ""
	}
	return blank, ""
}

// lay puts digits, with a space for each place that has none, into the template.
func (n *Number) lay(digits string, negative, hasPoint bool) string {
	blank := " "[types.BoolInt(n.has["FM"]):]
	before, after := n.signs(negative, blank)
	var out []byte
	started, place, end := false, 0, 0
	for _, item := range n.items {
		text := ""
		switch item.key {
		case "":
			text = item.written
		case "9", "0", ".":
			if text = "."[:types.BoolInt(hasPoint)]; item.key != "." {
				text = digits[min(place, len(digits)):min(place+1, len(digits))]
				place++
			}
			if text == " " {
				text = blank
			} else if !started {
				text, started = before+text, true
			}
			end = len(out) + len(text)
		case ",", "G":
			text = [...]string{blank, ","}[types.BoolInt(started)]
		case "L":
			text = " "
		case "MI":
			text = [...]string{blank, "-"}[types.BoolInt(negative)]
		case "PL":
			text = [...]string{"+", blank}[types.BoolInt(negative)]
		case "SG":
			text = [...]string{"+", "-"}[types.BoolInt(negative)]
		case "TH":
			if !negative && !n.has["."] && digits != "" && digits[0] != '#' {
				text = ordinalSuffix(digits, item.written)
			}
		}
		out = append(out, text...)
	}
	return string(out[:end]) + after + string(out[end:])
}

func (n *Number) formatRoman(numeric string) string {
	const widest = 15
	numeral := strings.Repeat("#", widest)
	if value := types.NumericToFloat(numeric) + 0.5; value >= 1 && value < 4000 {
		at := slices.IndexFunc(n.items, func(item numberItem) bool { return item.key == "RN" })
		numeral = inCaseOf(n.items[at].written, roman(int(value)))
	}
	if n.has["FM"] {
		return numeral
	}
	return fmt.Sprintf("%*s", widest, numeral)
}

func (n *Number) formatScientific(numeric string) string {
	if !types.IsFiniteNumeric(numeric) {
		return " " + strings.Repeat("#", n.whole) + "." + strings.Repeat("#", n.decimals+4)
	}
	d, exponent := types.DecimalOf(numeric), 0
	if d.Sign() != 0 {
		exponent = len(strings.TrimPrefix(d.Unscaled.String(), "-")) - 1 - d.Scale
	}
	d.Scale += exponent
	return fmt.Sprintf("%s%se%+03d", " "[types.BoolInt(d.Sign() < 0):], d.Round(n.decimals), exponent)
}

// Read returns the numeric in a text.
func (n *Number) Read(text string) (string, error) {
	if n.has["RN"] || n.has["EEEE"] {
		return "", pgerr.Unsupported(`"RN" or "EEEE" for input`)
	}
	var digits []byte
	negative, point, decimals := false, false, 0
	skip := func(prefix string) (ok bool) {
		text, ok = strings.CutPrefix(text, prefix)
		return ok
	}
	for _, item := range n.items {
		switch item.key {
		case "9", "0", ".":
			if skip(" "); len(digits) == 0 && !skip("+") {
				negative = skip("-") || n.has["PR"] && skip("<") || negative
			}
			switch {
			case text != "" && text[0]-'0' < 10:
				if decimals += int(types.BoolInt(point)); decimals <= n.decimals {
					digits = append(digits, text[0])
				}
				negative = negative || strings.HasPrefix(text[1:], "-") && (n.has["S"] || n.has["MI"])
			case n.has["."] && !point && strings.HasPrefix(text, "."):
				digits, point = append(digits, '.'), true
			}
			text = text[types.RuneOffset(text, 1):]
		case ",", "G":
			skip(",")
		case "MI", "SG", "PL":
			negative = !skip("+") && !skip(" ") && skip("-") || negative
		case "", "L", "TH":
			for range len([]rune(item.written)) {
				if item.key == "" || text != "" && !strings.ContainsAny(text[:1], "0123456789.,+-") {
					text = text[types.RuneOffset(text, 1):]
				}
			}
		}
	}
	value, err := types.ParseText(nil, types.Numeric, " -"[types.BoolInt(negative):][:1]+string(digits))
	if err != nil {
		return "", err
	}
	if value, err = types.ApplyModifier(types.NumericOf(max(n.whole+n.decimals, 1), min(decimals, n.decimals)), value, true); err != nil || n.shifted == 0 {
		return value.Bytes, err
	}
	d := types.DecimalOf(value.Bytes)
	d.Scale += n.shifted
	return d.Trunc(types.MinSignificantDigits + n.shifted).String(), nil
}
