package sqlfront

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The name of a type, a function or a collation that is not built in is pinned in stored text: its schema is replaced
// by one that gives the object's OID. So it means the same under every search path, and after any renaming.
const pinnedPrefix = "pg_oid_"

// mentionedName is such a name in the text at hand.
type mentionedName struct {
	// class is the reg* type that spells the object's name.
	class, oid types.OID
	parts      []string
}

// pinnedOID returns the object that a pinned name stands for.
func pinnedOID(name schema.Name) (types.OID, bool) {
	digits, ok := strings.CutPrefix(name.Schema, pinnedPrefix)
	oid, err := strconv.ParseUint(digits, 10, 32)
	return types.OID(oid), ok && err == nil
}

// noteName records that the name at a location means an object that is not built in, on which stored text then depends.
func (b *binding) noteName(at int32, name []*pg.Node, class, oid types.OID) {
	if b.literals.at != nil && len(b.views) == b.literals.viewDepth {
		b.literals.names[at] = mentionedName{class, oid, Names(name)}
	}
}

// spelled returns the name as the session would write it, or without a session pinned, and how many tokens it replaces.
func (n mentionedName) spelled(env *types.Env) (name string, tokens int) {
	name, tokens = pinnedPrefix+strconv.Itoa(int(n.oid))+"."+types.QuoteIdentifier(n.parts[len(n.parts)-1]), 2*len(n.parts)-1
	if env.Names != nil {
		if shown, ok := env.Names.ObjectName(n.class, n.oid); ok {
			name = shown
		}
	}
	if n.class == types.RegCollationOID {
		return "COLLATE " + name, tokens + 1 // its location is that of the keyword
	}
	return name, tokens
}

// pinnedTypeName spells a type for stored text, without its modifier.
func pinnedTypeName(t types.Type) string {
	switch name := types.QuoteIdentifier(t.Info().Name); {
	case t.IsArray() && !t.IsDomain():
		return pinnedTypeName(t.Element()) + "[]"
	case t.IsDefined():
		return pinnedPrefix + strconv.Itoa(int(t.OID())) + "." + name
	default:
		return name
	}
}

// Renumbered returns stored text that names other objects in place of those that it uses. Its other OIDs are left to the caller.
func Renumbered(stored schema.StoredExpr, successor func(types.OID) types.OID) schema.StoredExpr {
	if len(stored.Uses) == 0 {
		return stored
	}
	text, offsets := replaceTokens(stored.Text, 0, func(rest []token) (string, int) {
		before, after := pinnedPrefix, ""
		if rest[0].kind == pg.Token_SCONST {
			before, after = "'", "'"
		}
		digits, ok := strings.CutPrefix(strings.TrimSuffix(rest[0].text, after), before)
		number, err := strconv.ParseUint(digits, 10, 32)
		if !ok || err != nil || !slices.Contains(stored.Uses, types.OID(number)&^types.ArrayOffset) {
			return "", 0
		}
		return before + strconv.Itoa(int(successor(types.OID(number)))) + after, 1
	})
	return movedTo(stored, text, offsets)
}
