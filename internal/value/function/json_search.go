package function

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/textsearch"
)

func init() {
	defineJSONSearch[jsonb.Value]("jsonb")
	defineJSONSearch[jsonb.Text]("json")
}

func defineJSONSearch[D jsonb.Document[D]](name string) {
	Define("to_tsvector("+name+") tsvector stable", Lift(jsonLexemes[D]))
	Define("to_tsvector(text, "+name+") tsvector", Lift(jsonLexemes[D]))
	Define(name+"_to_tsvector("+name+", jsonb) tsvector stable", Lift(jsonLexemes[D]))
	Define(name+"_to_tsvector(text, "+name+", jsonb) tsvector", Lift(jsonLexemes[D]))
}

// searchedParts says which of a document's scalars, by kind, give words. Missing stands for its keys.
type searchedParts [jsonb.Array]bool

var searchFlags = []string{jsonb.Missing: "key", jsonb.String: "string", jsonb.Number: "numeric", jsonb.Bool: "boolean", jsonb.Null: "all"}

func searchedPartsOf(filter jsonb.Value) (parts searchedParts, _ error) {
	const hint = `Possible values are: "string", "numeric", "boolean", "key", and "all".`
	flags := []jsonb.Value{filter}
	if filter.Kind() == jsonb.Object {
		return parts, invalidParameter("wrong flag type, only arrays and scalars are allowed")
	} else if filter.Kind() == jsonb.Array {
		flags = slices.Collect(filter.Elements())
	}
	for _, flag := range flags {
		switch i := slices.Index(searchFlags, strings.ToLower(string(flag.Bytes()))); {
		case flag.Kind() != jsonb.String:
			return parts, invalidParameter("flag array element is not a string").WithHint(hint)
		case i < 0:
			return parts, invalidParameter(`wrong flag in flag array: "%s"`, flag.Bytes()).WithHint(hint)
		case searchFlags[i] == "all":
			parts = searchedParts{jsonb.Missing: true, jsonb.String: true, jsonb.Number: true, jsonb.Bool: true}
		default:
			parts[i] = true
		}
	}
	return parts, nil
}

// jsonLexemes takes a document, with a configuration before it and a filter after it if they are given.
func jsonLexemes[D jsonb.Document[D]](c *Call) (_ string, err error) {
	config, parts, at := textsearch.English, searchedParts{jsonb.String: true}, 0
	if !c.Args[0].Type.IsJSON() {
		if config, err = textsearch.ConfigNamed(c.Arg(0).Bytes); err != nil {
			return "", err
		}
		at++
	}
	if len(c.Args) > at+1 {
		if parts, err = searchedPartsOf(c.Args[at+1].Bytes(c.Row)); err != nil {
			return "", err
		}
	}
	document, err := documentAt[D](c, at)
	if err != nil {
		return "", err
	}
	var texts []string
	for kind, scalar := range jsonb.Text(document.AppendText(nil)).Scalars() {
		if parts[kind] {
			texts = append(texts, string(scalar.Bytes()))
		}
	}
	return config.Document(texts...).String(), nil
}
