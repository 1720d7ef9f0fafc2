package sqlfront

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// What a literal of a date or a time means can depend on the clock, the time zone and the date style. Stored text
// must mean the same to every later session, so such literals are rewritten in a spelling that depends on none.

// SettleExpr returns the text of an expression as it is to be stored. Its arguments are those of CompileExpr.
func (b *Binder) SettleExpr(text string, columns []expr.Column, as types.Type) (string, error) {
	s := b.newScope()
	s.literals = map[int32]string{}
	s.storedExpr(text, columns, as)
	settled, _ := s.settled(text, int32(len(storedPrefix)))
	return settled, s.result()
}

func (b *binding) noteLiteral(v value, t types.Type, parsed types.Value) {
	if b.literals == nil || b.currentView() != nil {
		return
	}
	element := t
	if t.IsArray() {
		element = t.Element()
	}
	if category := element.Info().Category; category == types.DateTimeCategory || category == types.TimespanCategory {
		b.literals[v.at()] = "'" + string(types.AppendText(nil, nil, t, parsed)) + "'"
	}
}

// settled rewrites the noted literals in a text that starts at a location. It also maps each token's location to its new offset.
func (b *binding) settled(text string, start int32) (string, map[int32]int32) {
	scanned, _ := pg.Scan(text) // it has been parsed
	var result strings.Builder
	offsets, copied := map[int32]int32{}, int32(0)
	for _, token := range scanned.GetTokens() {
		offsets[start+token.Start] = int32(result.Len()) + token.Start - copied
		if literal, ok := b.literals[start+token.Start]; ok && token.Token == pg.Token_SCONST {
			result.WriteString(text[copied:token.Start] + literal)
			copied = token.End
		}
	}
	return result.String() + text[copied:], offsets
}
