package types

import (
	"regexp"
	"slices"
	"strings"
)

// restrictedWords are the keywords that cannot stand as a name everywhere, in order.
var restrictedWords = strings.Fields(`
	all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case cast
	char character check coalesce collate collation column concurrently constraint create cross current_catalog
	current_date current_role current_schema current_time current_timestamp current_user dec decimal default deferrable
	desc distinct do else end except exists extract false fetch float for foreign freeze from full grant greatest group
	grouping having ilike in initially inner inout int integer intersect interval into is isnull join json_array
	json_arrayagg json_object json_objectagg lateral leading least left like limit localtime localtimestamp national
	natural nchar none normalize not notnull null nullif numeric offset on only or order out outer overlaps overlay
	placing position precision primary real references returning right row select session_user setof similar smallint
	some substring symmetric system_user table tablesample then time timestamp to trailing treat trim true union unique
	user using values varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement xmlexists
	xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable
`)

var plainIdentifier = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// QuoteIdentifier returns a name as SQL must spell it, in quotes only if it needs them.
func QuoteIdentifier(name string) string {
	if _, restricted := slices.BinarySearch(restrictedWords, name); !restricted && plainIdentifier.MatchString(name) {
		return name
	}
	return quoted(name)
}

// Quote is QuoteIdentifier for SQL that a session is shown, which may ask that all names be quoted.
func (e *Env) Quote(name string) string {
	if e.orDefault().QuoteAll {
		return quoted(name)
	}
	return QuoteIdentifier(name)
}

// TypeName is t.String under the rule of Quote, with a schema if the search path lacks it.
// The names that the grammar itself spells are never in quotes.
func (e *Env) TypeName(t Type) string {
	if names := e.orDefault().Names; t.IsDefined() && names != nil {
		if name, ok := names.ObjectName(RegTypeOID, t.OID()); ok {
			return name
		}
	}
	name := t.String()
	if element := strings.TrimSuffix(name, "[]"); e.orDefault().QuoteAll && QuoteIdentifier(element) == element {
		return quoted(element) + name[len(element):]
	}
	return name
}

func quoted(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// SplitIdentifiers reads names with a separator between them. One that is not in quotes is put in lower case.
func SplitIdentifiers(text string, separator byte) (names []string, ok bool) {
	for rest := TrimSpace(text); rest != "" || len(names) > 0; rest = TrimSpace(rest[1:]) {
		var name string
		if name, rest, ok = cutIdentifier(rest, separator); !ok {
			return nil, false
		}
		names = append(names, ClipName(name))
		if rest = TrimSpace(rest); rest == "" || rest[0] != separator {
			return names, rest == ""
		}
	}
	return nil, true
}

var quotedIdentifier = regexp.MustCompile(`^"(?:[^"]|"")*"`)

func cutIdentifier(text string, separator byte) (name, rest string, ok bool) {
	if quoted := quotedIdentifier.FindString(text); quoted != "" {
		return strings.ReplaceAll(quoted[1:len(quoted)-1], `""`, `"`), text[len(quoted):], true
	}
	end := strings.IndexAny(text, " \t\n\r\f"+string(separator))
	if end < 0 {
		end = len(text)
	}
	return strings.Map(lowerLetter, text[:end]), text[end:], end > 0 && text[0] != '"'
}

func lowerLetter(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}
