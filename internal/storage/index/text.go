package index

import (
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/textsearch"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// findLexemes is findKeys for a text index, where a document has a key for each of its lexemes.
func (f *feed) findLexemes(documents *vector.Vector) error {
	f.keys.Reset(types.Bytea)
	f.present = f.present[:0]
	for _, row := range documents.SelectNotNull(nil, vector.All(documents.Len())) {
		document, err := textsearch.ParseDocument(string(documents.Bytes(int(row))))
		if err != nil {
			return err
		}
		for _, e := range document {
			f.keys.AppendString(e.Lexeme[:min(len(e.Lexeme), maxKeyBytes)])
			f.present = append(f.present, row)
		}
	}
	return nil
}

func (k *key) textProbes(conditions []*expr.Expr) (probes []probe) {
	for _, e := range conditions {
		if e.Op != expr.OpCall || !e.Func.Searches {
			continue
		}
		if e.Args[0].Type.Base == types.TSQueryOID {
			e = e.WithArgs(e.Args[1], e.Args[0])
		}
		values, ok := k.constants(e)
		if !ok {
			continue
		}
		query, err := textsearch.ParseQuery(values[0].Bytes)
		if err != nil || query == nil {
			continue
		}
		both, either := func(a, b probe) probe { return allOf{a, b} }, func(a, b probe) probe { return anyOf{a, b} }
		if p, narrows := textsearch.Candidates(query, k.termProbe, both, either); narrows {
			probes = append(probes, p)
		}
	}
	return probes
}

func (k *key) termProbe(term *textsearch.Query) probe {
	if term.Prefix {
		return &sortedProbe{k, []keyRange{prefixRange(term.Lexeme)}}
	}
	lexeme := shortened(types.BytesValue(term.Lexeme))
	return &sortedProbe{k, []keyRange{{lexeme, lexeme}}}
}
