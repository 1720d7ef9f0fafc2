package pgcatalog

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(typeCatalog, "pg_type", `oid oid, typname, typnamespace oid = 11, typowner oid = 10, typlen int2, typbyval bool, typtype char,
		typcategory char, typispreferred bool, typisdefined bool = t, typdelim char, typrelid oid = 0, typsubscript regproc, typelem oid,
		typarray oid, typinput regproc, typoutput regproc, typreceive regproc, typsend regproc, typmodin regproc = 0, typmodout regproc = 0,
		typanalyze regproc = 0, typalign char, typstorage char, typnotnull bool = f, typbasetype oid = 0, typtypmod int4 = -1, typndims int4 = 0,
		typcollation oid, typdefaultbin pg_node_tree = null, typdefault text = null, typacl aclitem[] = null`, fillTypes)
	provideFact(formatType, "format_type(oid, int4) text nulls")
	provideFact(func(c call) types.Value { return pick(c.typeAt(0).OID() != 0, yes, null) }, "pg_type_is_visible(oid) bool")
}

func fillTypes(l *listing) {
	oids, confined := l.only("oid")
	for t := range types.BuiltIns() {
		info := t.Info()
		if confined && !slices.Contains(oids, num(info.OID)) {
			continue
		}
		pseudo := info.Category == types.PseudoCategory || info.Category == types.UnknownCategory || info.OID == types.RecordArrayOID
		routine := func(job string) types.Value { return num(procedures().byName[ioRoutine(info, job)]) }
		l.add(num(info.OID), text(info.Name), num(info.Length), flag(byValue(info)), num(pick(pseudo, 'p', 'b')), num(info.Category),
			flag(info.Preferred), num(','), routine("subscript_handler"), num(pick(info.OID == types.NameOID, types.SingleCharOID, info.Element)), num(info.Array),
			routine("in"), routine("out"), routine("recv"), routine("send"), num(alignment(info)), num(storage(info)), num(collationOIDs[t.Collation()]))
	}
}

// ioJobs are the jobs of a type's routines.
var ioJobs = []string{"in", "out", "recv", "send", "subscript_handler"}

var (
	separatedRoutines = strings.Fields("json pg_node_tree date time timetz timestamp timestamptz interval numeric uuid jsonb")
	withoutBinaryForm = strings.Fields("aclitem any anyelement anynonarray anyenum anycompatible")
)

// ioRoutine returns PostgreSQL's name for one of a type's routines, or "". Drivers know types by these names.
func ioRoutine(info types.Info, job string) string {
	switch {
	case job == "subscript_handler" && info.OID == types.NameOID:
		return "raw_array_" + job
	case info.Name[0] == '_', job == "subscript_handler" && info.Element != 0:
		return "array_" + job
	case job == "subscript_handler", (job == "recv" || job == "send") && slices.Contains(withoutBinaryForm, info.Name):
		return ""
	case info.Category == types.PseudoCategory || slices.Contains(separatedRoutines, info.Name):
		return info.Name + "_" + job
	}
	return info.Name + job
}

// What follows describes how PostgreSQL stores a type. Tools print it, and dump any difference between a column and its type.

func byValue(info types.Info) bool {
	return info.Length > 0 && info.Length <= 8 && info.OID != types.TidOID
}

func alignment(info types.Info) byte {
	switch {
	case info.Element != 0:
		return pick[byte](alignment(types.Of(info.Element).Info()) == 'd', 'd', 'i')
	case info.Length == 1, info.OID == types.NameOID, info.OID == types.UUIDOID, info.OID == types.UnknownOID:
		return 'c'
	case info.Length == 2, info.OID == types.TidOID:
		return 's'
	case info.Length >= 8, info.Length < 0 && info.Category == types.PseudoCategory:
		return 'd'
	}
	return 'i'
}

func storage(info types.Info) byte {
	switch {
	case info.Length != -1, info.OID == types.Int2VectorOID, info.OID == types.OIDVectorOID, info.OID == types.TSQueryOID:
		return 'p'
	case info.OID == types.NumericOID:
		return 'm'
	}
	return 'x'
}

// spellType returns a type as DDL must spell it: a bare "character" would mean character(1).
func spellType(env *types.Env, t types.Type) string {
	if t.Mod < 0 && (t.Base == types.CharOID || t.Element().Base == types.CharOID) {
		return strings.Replace(t.String(), "character", env.Quote("bpchar"), 1)
	}
	return env.TypeName(t)
}

func formatType(c call) types.Value {
	switch {
	case c.args[0].Null:
		return null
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
