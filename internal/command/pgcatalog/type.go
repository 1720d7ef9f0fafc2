package pgcatalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(typeCatalog, "pg_type", `oid oid, typname, typnamespace oid, typowner oid, typlen int2, typbyval bool, typtype char,
		typcategory char, typispreferred bool, typisdefined bool = t, typdelim char, typrelid oid, typsubscript regproc, typelem oid,
		typarray oid, typinput regproc, typoutput regproc, typreceive regproc, typsend regproc, typmodin regproc = 0, typmodout regproc = 0,
		typanalyze regproc = 0, typalign char, typstorage char, typnotnull bool, typbasetype oid, typtypmod int4, typndims int4,
		typcollation oid, typdefaultbin pg_node_tree, typdefault text, typacl aclitem[]`, fillTypes)
	define(3541, "pg_range", `rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid = 0, rngsubopc oid, rngcanonical regproc = 0,
		rngsubdiff regproc = 0`, func(l *listing) {
		for t := range types.BuiltIns() {
			if t.IsRange() {
				l.add(typeOID(t), typeOID(t.Subtype()), num(multiranges[t.OID()]), num(operatorClass(t.Subtype().OID())))
			}
		}
	})
	provideFact(formatType, "format_type(oid, int4) text nulls")
	provideFact(func(c call) types.Value {
		t := c.typeAt(0)
		_, lacked := lackedType(c.oid(0))
		return pick(t.OID() != 0, flag(c.isVisibleType(t)), pick(lacked, yes, null))
	}, "pg_type_is_visible(oid) bool")
}

var multiranges = map[types.OID]types.OID{
	types.Int4RangeOID: 4451, types.NumRangeOID: 4532, types.TSRangeOID: 4533, types.TSTZRangeOID: 4534, types.DateRangeOID: 4535, types.Int8RangeOID: 4536,
}

func fillTypes(l *listing) {
	if oids, confined := l.only("oid"); confined {
		slices.SortFunc(oids, func(a, b types.Value) int { return cmp.Compare(a.Int, b.Int) })
		for _, oid := range slices.Compact(oids) {
			if t, err := l.TypeByOID(oidOf(oid)); err == nil {
				l.addType(t)
			} else if info, lacked := lackedType(oidOf(oid)); lacked {
				l.addLackedType(info)
			}
		}
		return
	}
	for _, info := range types.Lacked() {
		l.addLackedType(info)
	}
	for t := range types.BuiltIns() {
		l.addType(t)
	}
	for _, member := range l.contents().members {
		if name := member.Path().Name; l.wants(name, "typname") || l.wants("_"+name, "typname") {
			if t, ok := schema.TypeOf(member); ok {
				l.addType(t)
				l.addType(l.typeOrNone(t.Info().Array))
			}
		}
	}
}

// typeLetter returns pg_type's typtype.
func typeLetter(t types.Type) byte {
	switch info := t.Info(); {
	case t.IsDomain():
		return 'd'
	case t.IsRange():
		return 'r'
	case t.IsEnum():
		return 'e'
	case t.IsComposite():
		return 'c'
	case info.Category == types.PseudoCategory || info.Category == types.UnknownCategory || info.OID == types.RecordArrayOID:
		return 'p'
	}
	return 'b'
}

func (l *listing) addType(t types.Type) {
	info, letter := t.Info(), typeLetter(t)
	routine := func(job string) types.Value { return num(procedures().byName[ioRoutine(t, job)]) }
	namespace, owner, acl, domain := catalogSchema, schema.BootstrapRole, null, &schema.Type{}
	if member := l.Member(t.Named().OID()); member != nil {
		namespace, owner = member.Path().Schema, member.Owner()
		if member.ID() == info.OID && member.Class() == schema.TypeClass {
			acl = l.acl(member)
		}
		if letter == 'd' {
			domain = member.(*schema.Type)
		}
	}
	element, initial := pick(info.OID == types.NameOID, types.SingleCharOID, pick(letter == 'd', 0, info.Element)), null
	if !domain.Default.IsZero() {
		initial = nodeTree(domain.Over.OID(), domain.Default)
	}
	l.add(num(info.OID), text(info.Name), num(l.namespaceOID(namespace)), num(owner), num(info.Length), flag(byValue(info)), num(letter),
		num(info.Category), flag(info.Preferred), num(','), num(pick(letter == 'c', info.OID, 0)), routine("subscript_handler"), num(element), num(info.Array),
		routine("in"), routine("out"), routine("recv"), routine("send"), num(alignment(t)), num(storage(t)),
		flag(domain.NotNull), num(domain.Over.OID()), num(pick(letter == 'd', domain.Over.DeclaredMod(), types.NoMod)), num(pick(domain.Over.IsArray(), 1, 0)),
		num(collationOID(t.Collation())), initial, l.domainDefault(domain), acl)
}

func lackedType(oid types.OID) (types.Info, bool) {
	return types.FindLacked(func(info types.Info) bool { return info.OID == oid })
}

// addLackedType lists a type without values. Only the arrays have routines, which all arrays share.
func (l *listing) addLackedType(info types.Info) {
	routine := func(job string) types.Value {
		return num(pick(info.Element != 0, procedures().byName["array_"+job], 0))
	}
	letter := pick(info.Category == types.PseudoCategory, 'p', pick(info.Category == types.RangeCategory, 'm', 'b'))
	l.add(num(info.OID), text(info.Name), num(l.namespaceOID(catalogSchema)), num(schema.BootstrapRole), num(info.Length), flag(byValue(info)), num(letter),
		num(info.Category), no, num(','), num(0), routine("subscript_handler"), num(info.Element), num(info.Array), routine("in"), routine("out"),
		routine("recv"), routine("send"), num(pick(info.Length >= 8, 'd', 'i')), num(pick(info.Length == -1, 'x', 'p')), no, num(0), num(types.NoMod), num(0),
		num(0), null, null, null)
}

// ioJobs are the jobs of a type's routines.
var ioJobs = []string{"in", "out", "recv", "send", "subscript_handler"}

var (
	separatedRoutines = strings.Fields("json pg_node_tree date time timetz timestamp timestamptz interval numeric uuid inet cidr bit varbit jsonb")
	withoutBinaryForm = strings.Fields("aclitem any anyelement anynonarray anyenum anycompatible")
)

// ioRoutine returns PostgreSQL's name for one of a type's routines, or "". Drivers know types by these names.
func ioRoutine(t types.Type, job string) string {
	switch info := t.Info(); {
	case t.IsDomain() && (job == "in" || job == "recv"):
		return "domain_" + job
	case t.IsDomain():
		return pick(job == "subscript_handler", "", ioRoutine(t.Over(), job))
	case t.IsEnum():
		return pick(job == "subscript_handler", "", "enum_"+job)
	case t.IsRange():
		return pick(job == "subscript_handler", "", "range_"+job)
	case t.IsComposite():
		return ioRoutine(types.Record, job)
	case job == "subscript_handler" && info.OID == types.NameOID:
		return "raw_array_" + job
	case info.Name[0] == '_', job == "subscript_handler" && info.Element != 0:
		return "array_" + job
	case job == "subscript_handler", (job == "recv" || job == "send") && slices.Contains(withoutBinaryForm, info.Name):
		return ""
	case info.Category == types.PseudoCategory || slices.Contains(separatedRoutines, info.Name):
		return info.Name + "_" + job
	}
	return t.Info().Name + job
}

// What follows describes how PostgreSQL stores a type. Tools print it, and dump any difference between a column and its type.

func byValue(info types.Info) bool {
	return info.Length > 0 && info.Length <= 8 && info.OID != types.TidOID
}

func alignment(t types.Type) byte {
	switch info := t.Plain().Info(); {
	case t.IsComposite():
		return 'd'
	case t.IsRange():
		return alignment(t.Subtype())
	case info.Element != 0:
		return pick[byte](alignment(t.Element()) == 'd', 'd', 'i')
	case info.Length == 1, info.OID == types.NameOID, info.OID == types.UUIDOID, info.OID == types.UnknownOID:
		return 'c'
	case info.Length == 2, info.OID == types.TidOID:
		return 's'
	case info.Length >= 8, info.Length < 0 && info.Category == types.PseudoCategory:
		return 'd'
	}
	return 'i'
}

func storage(t types.Type) byte {
	switch info := t.Plain().Info(); {
	case info.Length != -1, info.OID == types.Int2VectorOID, info.OID == types.OIDVectorOID, info.OID == types.TSQueryOID:
		return 'p'
	case info.OID == types.NumericOID, t.IsNetwork():
		return 'm'
	}
	return 'x'
}

// spellType returns a type as DDL must spell it: a bare "character" would mean character(1), and so with bit.
func spellType(env *types.Env, t types.Type) string {
	if t.Mod < 0 && !t.IsDefined() && (t.Base == types.CharOID || t.Element().Base == types.CharOID) {
		return strings.Replace(t.String(), "character", env.Quote("bpchar"), 1)
	}
	if t.Mod < 0 && !t.IsDefined() && (t.Base == types.BitOID || t.Element().Base == types.BitOID) {
		return strings.Replace(t.String(), "bit", `"bit"`, 1)
	}
	return env.TypeName(t)
}

func formatType(c call) types.Value {
	switch info, lacked := lackedType(c.oid(0)); {
	case c.args[0].Null:
		return null
	case lacked:
		return text(info.SQLName)
	case c.oid(0) == 0:
		return text("-")
	case c.args[1].Null:
		return text(c.env.TypeName(c.typeAt(0)))
	}
	return text(spellType(&c.env.Env, c.typeAt(0).WithMod(int32(c.args[1].Int))))
}

func (c *Catalog) typeOrNone(oid types.OID) types.Type {
	t, _ := c.TypeByOID(oid)
	return t
}
