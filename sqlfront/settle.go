package sqlfront

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// What a literal means can depend on the clock, the time zone, the date style and the search path. Stored text must
// mean the same to every later session, so such literals are settled: rewritten in a spelling that depends on none.

// literal is a string in the text, as it was read.
type literal struct {
	t     types.Type
	value types.Value
}

// literalLog gathers the literals of one text, by location. viewDepth tells that text from those of the views it reads.
type literalLog struct {
	at    map[int32]literal
	names map[int32]mentionedName
	// composites are the types whose fields the text names.
	composites []types.OID
	viewDepth  int
}

func (b *binding) logLiterals(viewDepth int) {
	b.literals = literalLog{at: map[int32]literal{}, names: map[int32]mentionedName{}, viewDepth: viewDepth}
}

func (b *binding) noteLiteral(v value, t types.Type, parsed types.Value) {
	if b.literals.at != nil && len(b.views) == b.literals.viewDepth {
		b.literals.at[v.at()] = literal{t, parsed}
	}
}

func (l literal) namesObjects() bool {
	return l.t.Contains(func(t types.Type) bool {
		return namesObjects(t) || t.IsEnum() || t.Base == types.RegTypeOID && types.OID(l.value.Int) >= schema.FirstUserOID
	})
}

// namesObjects reports whether a type's text form is a name that a rename or the search path can change.
func namesObjects(t types.Type) bool {
	return t.Base == types.RegClassOID || t.Base == types.RegNamespaceOID
}

func (l literal) dependsOnSession() bool {
	return l.namesObjects() || l.t.Contains(func(t types.Type) bool {
		category := t.Info().Category
		return category == types.DateTimeCategory || category == types.TimespanCategory || category == types.RangeCategory
	})
}

// respelled returns stored text, which was bound from a location on, with some of its literals as env prints them.
func (b *binding) respelled(stored schema.StoredExpr, start int, env *types.Env, chosen func(literal) bool) schema.StoredExpr {
	text, offsets := replaceTokens(stored.Text, start, func(rest []token) (string, int) {
		if name, noted := b.literals.names[int32(rest[0].start)]; noted {
			return name.spelled(env)
		}
		l, noted := b.literals.at[int32(rest[0].start)]
		if !noted || !chosen(l) {
			return "", 0
		}
		return "'" + strings.ReplaceAll(types.Format(env, l.t, l.value), "'", "''") + "'", stringTokens(rest)
	})
	return movedTo(stored, text, offsets)
}

// movedTo returns an expression with another text, in which its tokens have other offsets.
func movedTo(stored schema.StoredExpr, text string, offsets map[int32]int32) schema.StoredExpr {
	relations := map[int32]schema.ViewRelation{}
	for at, read := range stored.Relations {
		relations[offsets[at]] = read
	}
	if stored.Text = text; len(relations) > 0 {
		stored.Relations = relations
	}
	return stored
}

// stringTokens returns how many of the tokens make up a string at their start.
func stringTokens(tokens []token) int {
	switch {
	case tokens[0].kind == pg.Token_USCONST && len(tokens) > 2 && tokens[1].kind == pg.Token_UESCAPE:
		return 3
	case tokens[0].kind == pg.Token_SCONST, tokens[0].kind == pg.Token_USCONST:
		return 1
	}
	return 0
}

// settled returns the text as it is to be stored. As in PostgreSQL, the members of an array are no dependencies.
// Nor is an index, which is not an object of its own.
func (b *binding) settled(stored schema.StoredExpr, start int) schema.StoredExpr {
	stored.Uses, stored.Unsettled = slices.Clone(b.literals.composites), false
	for _, l := range b.literals.at {
		oid := types.OID(l.value.Int)
		if oid >= schema.FirstUserOID && (l.t.Base == types.RegNamespaceOID || l.t.Base == types.RegClassOID && b.Catalog.ByOID(oid) != nil) {
			stored.Uses = append(stored.Uses, oid)
		}
	}
	for _, name := range b.literals.names {
		stored.Uses = append(stored.Uses, name.oid&^types.ArrayOffset)
	}
	slices.Sort(stored.Uses)
	stored.Uses = slices.Compact(stored.Uses)
	return b.respelled(stored, start, &types.Env{LabelsByRank: true}, literal.dependsOnSession)
}

// readExpr binds an expression over all of a table's columns, for the sake of its literals.
func (b *Binder) readExpr(stored schema.StoredExpr, table *schema.Table, as types.Type) *binding {
	s := b.newScope()
	s.logLiterals(0)
	var columns []expr.Column
	if table != nil {
		columns = table.NewColumns()
	}
	s.storedExpr(stored, table, columns, as)
	return s.binding
}

func (b *Binder) readView(view *schema.Table) (*binding, relation) {
	s := b.newScope()
	s.logLiterals(1)
	return s.binding, s.expandView(view, nil)
}

// SettleExpr returns an expression as it is to be stored. Its arguments are those of CompileExpr.
func (b *Binder) SettleExpr(written schema.StoredExpr, table *schema.Table, as types.Type) (schema.StoredExpr, error) {
	bound := b.readExpr(written, table, as)
	return bound.settled(written, len(storedPrefix)), bound.result()
}

// SettleView returns a view whose query is settled, and whose columns have the collations of that query.
func (b *Binder) SettleView(view *schema.Table) (*schema.Table, error) {
	bound, r := b.readView(view)
	if err := bound.result(); err != nil {
		return nil, err
	}
	settled := view.Clone()
	settled.View.Query = bound.settled(view.View.Query, 0)
	for i, c := range r.columns {
		settled.Columns[i].Collation = c.definedCollation()
	}
	return settled, nil
}

// WithTypedLiterals returns an expression in which each string says the type that it has, and so keeps that if a column beside it
// takes another. Its arguments are those of CompileExpr.
func (b *Binder) WithTypedLiterals(stored schema.StoredExpr, table *schema.Table, as types.Type) schema.StoredExpr {
	if stored.IsZero() {
		return stored
	}
	untyped := b.readExpr(stored, table, as).literals.at
	skip := func(node *pg.Node) {
		delete(untyped, node.GetAConst().GetLocation()+int32(len(storedPrefix)-len(selectPrefix)))
	}
	walk(parseExpr(stored.Text).ProtoReflect(), func(m protoreflect.Message) {
		if cast, ok := m.Interface().(*pg.TypeCast); ok {
			skip(cast.Arg)
		} else if call, ok := m.Interface().(*pg.FuncCall); ok && call.Funcformat == pg.CoercionForm_COERCE_SQL_SYNTAX && lastWord(call.Funcname) == "extract" {
			skip(call.Args[0]) // the grammar takes no expression there
		}
	})
	uses := slices.Clone(stored.Uses)
	stored.Text, _ = replaceTokens(stored.Text, len(storedPrefix), func(rest []token) (string, int) {
		l, noted := untyped[int32(rest[0].start)]
		count := stringTokens(rest)
		if category := l.t.Info().Category; !noted || count == 0 || category == types.PseudoCategory || category == types.UnknownCategory {
			return "", 0
		}
		uses = append(uses, schema.TypesUsed(l.t)...)
		return strings.Join(mapped(rest[:count], func(t token) string { return t.text }), " ") + "::" + pinnedTypeName(l.t), count
	})
	slices.Sort(uses)
	stored.Uses = slices.Compact(uses)
	return stored
}

// ShowExpr returns the text of an expression with the names, as the session would spell them, in place of OIDs.
func (b *Binder) ShowExpr(stored schema.StoredExpr, table *schema.Table, as types.Type) string {
	return b.readExpr(stored, table, as).respelled(stored, len(storedPrefix), b.Env, literal.namesObjects).Text
}

// ShowView is ShowExpr for the query of a view.
func (b *Binder) ShowView(view *schema.Table) schema.StoredExpr {
	bound, _ := b.readView(view)
	return bound.respelled(view.View.Query, 0, b.Env, literal.namesObjects)
}
