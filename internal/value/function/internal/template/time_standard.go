package template

import (
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
)

// The SQL standard, which jsonpath follows, allows fewer templates than to_timestamp, and holds a text to every character of one.

// CheckStandard refuses a template with a character that is neither quoted nor one of the standard's separators.
func (t Time) CheckStandard() error {
	for _, item := range t {
		if item.key == "" && !item.quoted && !strings.Contains("-./,':; ", item.written) {
			return badFormat(`invalid datetime format separator: "%s"`, item.written)
		}
	}
	return nil
}

// Parts reports whether the template has fields of a date, of a time of day, and of a zone.
func (t Time) Parts() (dated, timed, zoned bool) {
	for _, item := range t {
		switch key := " " + item.key + " "; {
		case item.key == "" || item.key == "FX":
		case strings.Contains(" TZ TZH TZM OF ", key):
			zoned = true
		case strings.Contains(" A.M. AM P.M. PM HH HH12 HH24 MI SS MS US FF1 FF2 FF3 FF4 FF5 FF6 SSSS SSSSS ", key):
			timed = true
		default:
			dated = true
		}
	}
	return dated, timed, zoned
}

// ReadStandard is Read by the standard's rules.
func (t Time) ReadStandard(text string) (_ Moment, err error) {
	r := timeReader{rest: text, fields: map[string]int{}, exact: true}
	for i, item := range t {
		switch {
		case r.rest == "":
			err = badFormat("input string is too short for datetime format")
		case item.key != "":
			err = r.readField(t[i:])
		case strings.HasPrefix(r.rest, item.written):
			r.rest = r.rest[len(item.written):]
		case item.quoted:
			err = badFormat(`unmatched format character "%s"`, item.written)
		default:
			err = badFormat(`unmatched format separator "%s"`, item.written)
		}
		if err != nil {
			return Moment{}, err
		}
	}
	if types.TrimSpace(r.rest) != "" {
		return Moment{}, badFormat("trailing characters remain in input string after datetime format")
	}
	return r.moment(text)
}
