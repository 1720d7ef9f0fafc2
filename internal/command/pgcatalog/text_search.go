package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
)

// The text search objects, which are all built in.
const (
	defaultParser    types.OID = 3722
	simpleTemplate   types.OID = 3727
	simpleConfig     types.OID = 3748
	simpleDictionary types.OID = 3765
	snowballTemplate types.OID = 12800
	englishStemmer   types.OID = 12801
	englishConfig    types.OID = 12802
)

// tokenTypes are the parser's, numbered from 1. Each has the dictionary that english gives it, or none if it is dropped.
var tokenTypes = []struct {
	alias, description string
	english            types.OID
}{
	{"asciiword", "Word, all ASCII", englishStemmer}, {"word", "Word, all letters", englishStemmer},
	{"numword", "Word, letters and digits", simpleDictionary}, {"email", "Email address", simpleDictionary},
	{"url", "URL", simpleDictionary}, {"host", "Host", simpleDictionary}, {"sfloat", "Scientific notation", simpleDictionary},
	{"version", "Version number", simpleDictionary}, {"hword_numpart", "Hyphenated word part, letters and digits", simpleDictionary},
	{"hword_part", "Hyphenated word part, all letters", englishStemmer}, {"hword_asciipart", "Hyphenated word part, all ASCII", englishStemmer},
	{"blank", "Space symbols", 0}, {"tag", "XML tag", 0}, {"protocol", "Protocol head", 0},
	{"numhword", "Hyphenated word, letters and digits", simpleDictionary}, {"asciihword", "Hyphenated word, all ASCII", englishStemmer},
	{"hword", "Hyphenated word, all letters", englishStemmer}, {"url_path", "URL path", simpleDictionary},
	{"file", "File or path name", simpleDictionary}, {"float", "Decimal notation", simpleDictionary},
	{"int", "Signed integer", simpleDictionary}, {"uint", "Unsigned integer", simpleDictionary}, {"entity", "XML entity", 0},
}

func init() {
	define(3602, "pg_ts_config", "oid oid, cfgname, cfgnamespace oid = 11, cfgowner oid = 10, cfgparser oid", func(l *listing) {
		l.add(num(simpleConfig), text("simple"), num(defaultParser))
		l.add(num(englishConfig), text("english"), num(defaultParser))
	})
	define(3603, "pg_ts_config_map", "mapcfg oid, maptokentype int4, mapseqno int4 = 1, mapdict oid", func(l *listing) {
		for i, token := range tokenTypes {
			if token.english != 0 {
				l.add(num(simpleConfig), num(i+1), num(simpleDictionary))
				l.add(num(englishConfig), num(i+1), num(token.english))
			}
		}
	})
	define(3600, "pg_ts_dict", "oid oid, dictname, dictnamespace oid = 11, dictowner oid = 10, dicttemplate oid, dictinitoption text", func(l *listing) {
		l.add(num(simpleDictionary), text("simple"), num(simpleTemplate), null)
		l.add(num(englishStemmer), text("english_stem"), num(snowballTemplate), text("language = 'english', stopwords = 'english'"))
	})
	define(3601, "pg_ts_parser", `oid oid, prsname = default, prsnamespace oid = 11, prsstart regproc = 0, prstoken regproc = 0, prsend regproc = 0,
		prsheadline regproc = 0, prslextype regproc = 0`, func(l *listing) { l.add(num(defaultParser)) })
	define(3764, "pg_ts_template", "oid oid, tmplname, tmplnamespace oid = 11, tmplinit regproc = 0, tmpllexize regproc = 0", func(l *listing) {
		l.add(num(simpleTemplate), text("simple"))
		l.add(num(snowballTemplate), text("snowball"))
	})
	for kind, oids := range map[string][]types.OID{
		"config": {simpleConfig, englishConfig}, "dict": {simpleDictionary, englishStemmer},
		"parser": {defaultParser}, "template": {simpleTemplate, snowballTemplate},
	} {
		provideFact(func(c call) types.Value { return pick(slices.Contains(oids, c.oid(0)), yes, null) }, "pg_ts_"+kind+"_is_visible(oid) bool")
	}
	provideSet(func(c call) (rows [][]types.Value) {
		for i, token := range pick(c.oid(0) == defaultParser, tokenTypes, nil) {
			rows = append(rows, []types.Value{num(i + 1), text(token.alias), text(token.description)})
		}
		return rows
	}, "ts_token_type(oid) record", output("tokid", types.Int4OID), output("alias", types.TextOID), output("description", types.TextOID))
}
