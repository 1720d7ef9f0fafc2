package function

import (
	"github.com/winnowdb/winnow/internal/value/textsearch"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	inConfig("to_tsvector", "tsvector", func(config textsearch.Config, text string) (string, error) {
		return config.Document(text).String(), nil
	})
	inConfig("to_tsquery", "tsquery", func(config textsearch.Config, text string) (string, error) { return queryText(config.Query(text)) })
	for name, op := range map[string]textsearch.Operator{"plainto_tsquery": textsearch.And, "phraseto_tsquery": textsearch.Phrase} {
		inConfig(name, "tsquery", func(config textsearch.Config, text string) (string, error) { return queryText(config.Words(text, op)) })
	}

	commutative("@@", "tsvector", "tsquery", "bool infallible", matching(textsearch.ParseDocument, textsearch.ParseQuery).AsSearch())
	inEnglish := func(text string) (textsearch.Document, error) { return textsearch.English.Document(text), nil }
	Define("@@(text, tsquery) bool stable infallible", matching(inEnglish, textsearch.ParseQuery))
	Define("@@(text, text) bool stable", matching(inEnglish, func(text string) (*textsearch.Query, error) {
		return textsearch.English.Words(text, textsearch.And)
	}))

	Define("length(tsvector) int4", Checked1(func(text string) (int64, error) {
		d, err := textsearch.ParseDocument(text)
		return int64(len(d)), err
	}))
	Define("||(tsvector, tsvector) tsvector", Checked2(func(left, right string) (string, error) {
		first, err := textsearch.ParseDocument(left)
		if err != nil {
			return "", err
		}
		second, err := textsearch.ParseDocument(right)
		return first.Append(second).String(), err
	}))
	Define("!!(tsquery) tsquery", Checked1(func(text string) (string, error) {
		q, err := textsearch.ParseQuery(text)
		return queryText(textsearch.Negate(q), err)
	}))
	for name, op := range map[string]textsearch.Operator{"&&": textsearch.And, "||": textsearch.Or, "<-> tsquery_phrase": textsearch.Phrase} {
		Define(name+"(tsquery, tsquery) tsquery", Checked2(func(left, right string) (string, error) {
			first, err := textsearch.ParseQuery(left)
			if err != nil {
				return "", err
			}
			second, err := textsearch.ParseQuery(right)
			return queryText(textsearch.Combine(op, 1, first, second), err)
		}))
	}
}

func queryText(q *textsearch.Query, err error) (string, error) { return q.String(), err }

// inConfig defines a function of text, with the name of a configuration before it, and without for english.
func inConfig(name, result string, convert func(textsearch.Config, string) (string, error)) {
	Define(name+"(text) "+result+" stable", Checked1(func(text string) (string, error) { return convert(textsearch.English, text) }))
	body := Checked2(func(configName, text string) (string, error) {
		config, err := textsearch.ConfigNamed(configName)
		if err != nil {
			return "", err
		}
		return convert(config, text)
	})
	if result == "tsvector" {
		body = body.Guarded(0, func(configName types.Value) bool {
			_, err := textsearch.ConfigNamed(configName.Bytes)
			return err == nil
		})
	}
	Define(name+"(text, text) "+result, body)
}

func matching(document func(string) (textsearch.Document, error), query func(string) (*textsearch.Query, error)) Function {
	return Lift2(func(c *Call, text string, source []byte) (bool, error) {
		q, err := compiledFrom(c, source, query)
		if err != nil {
			return false, err
		}
		d, err := document(text)
		return q.Matches(d), err
	})
}
