// Package cell reads numbers, dates and times in the spellings that people and spreadsheets use.
//
// A spelling may have several readings. Each parser is told which convention to assume, so that its caller can find the
// conventions that fit a whole column. What it gives back is spelled as PostgreSQL expects.
package cell

import (
	"regexp"
	"strings"

	"golang.org/x/text/width"
)

// Number is a number with a decimal point and no grouping.
type Number struct {
	Text string
	// Whole and Scale count the digits before and after the point, and Significant those that a float would have to hold.
	Whole, Scale, Significant int
	// Float is set for a number with an exponent, NaN or an infinity.
	Float bool
}

var (
	// groupings matches thousands, and India's lakhs, once every separator has been made an underscore.
	groupings = regexp.MustCompile(`^[1-9](\d{0,2}(_\d{3})+|\d?(_\d\d)+_\d{3})$`)
	exponents = regexp.MustCompile(`^[eE][-+]?\d{1,3}$`)
	specials  = map[string]string{"nan": "NaN", "inf": "Infinity", "infinity": "Infinity"}
)

// minPhoneDigits is the length from which digits after a plus sign are taken for a telephone number.
const minPhoneDigits = 7

// ParseNumber reads text, whose decimal mark is '.' or ','. It declines a code, such as 007.
func ParseNumber(text string, mark byte) (n Number, ok bool) {
	if strings.HasPrefix(text, "\xef") {
		text = width.Narrow.String(text) // the full-width forms of East Asian keyboards
	}
	body, sign := splitSign(text)
	if body == "" {
		return n, false
	}
	if body[0] > '9' {
		special, ok := specials[strings.ToLower(body)]
		if sign == "-" && special != "NaN" {
			special = sign + special
		}
		return Number{Text: special, Float: true}, ok
	}
	var exponent string
	if at := strings.LastIndexAny(body, "eE"); at >= 0 {
		if body, exponent = body[:at], body[at:]; !exponents.MatchString(exponent) {
			return n, false
		}
	}
	whole, fraction, marked := strings.Cut(body, string(mark))
	digits, ok := ungroup(whole, mark)
	if !ok || !isDigits(fraction) || marked && fraction == "" || len(digits) > 1 && digits[0] == '0' ||
		sign == "+" && !marked && len(digits) >= minPhoneDigits {
		return n, false
	}
	n = Number{Text: text, Whole: len(digits), Scale: len(fraction), Float: exponent != ""}
	if n.Significant = len(digits) + len(strings.TrimRight(fraction, "0")); digits == "0" || digits == "" {
		n.Significant = len(strings.Trim(fraction, "0"))
	}
	if len(digits) != len(whole) || marked && mark != '.' || !strings.HasPrefix(text, sign) {
		if n.Text = sign + digits; marked {
			n.Text += "." + fraction
		}
		n.Text += exponent
	}
	return n, len(digits)+len(fraction) > 0
}

// splitSign also knows the typographic minus, and the two forms of accounts.
func splitSign(text string) (body, sign string) {
	switch {
	case text == "" || isDigit(text[0]) && isDigit(text[len(text)-1]):
		return text, ""
	case text[0] == '-' || text[0] == '+':
		return text[1:], text[:1]
	case strings.HasPrefix(text, "−"):
		return text[len("−"):], "-"
	case text[0] == '(' && strings.HasSuffix(text, ")"):
		return text[1 : len(text)-1], "-"
	case strings.HasSuffix(text, "-"):
		return text[:len(text)-1], "-"
	}
	return text, ""
}

// ungroup removes the separators between thousands, which must all be the same.
func ungroup(whole string, mark byte) (digits string, ok bool) {
	at := strings.IndexFunc(whole, func(r rune) bool { return r < '0' || r > '9' })
	if at < 0 {
		return whole, true
	}
	for _, separator := range []string{",", ".", " ", "\u00a0", "\u202f", "\u2009", "'", "’"} {
		if separator[0] != mark && strings.HasPrefix(whole[at:], separator) && !strings.Contains(whole, "_") {
			return strings.ReplaceAll(whole, separator, ""), groupings.MatchString(strings.ReplaceAll(whole, separator, "_"))
		}
	}
	return "", false
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isDigits(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return true
}
