package pgcatalog

import "github.com/winnowdb/winnow/internal/value/types"

// operatorClass gives each type one class and one family, numbered after it. Winnow has one order for a type, whatever the index.
func operatorClass(of types.OID) types.OID { return 10000 + of }

// strategies are the operators of a sorted index, numbered from 1.
var strategies = []string{"<", "<=", "=", ">=", ">"}

func init() {
	define(2616, "pg_opclass", `oid oid, opcmethod oid = 403, opcname, opcnamespace oid = 11, opcowner oid = 10, opcfamily oid, opcintype oid,
		opcdefault bool = t, opckeytype oid = 0`, forEachClass(func(l *listing, class types.OID, t types.Type) {
		l.add(num(class), text(t.Info().Name+"_ops"), num(class), typeOID(t))
	}))
	define(2753, "pg_opfamily", "oid oid, opfmethod oid = 403, opfname, opfnamespace oid = 11, opfowner oid = 10",
		forEachClass(func(l *listing, class types.OID, t types.Type) { l.add(num(class), text(t.Info().Name+"_ops")) }))
	define(2602, "pg_amop", `oid oid, amopfamily oid, amoplefttype oid, amoprighttype oid, amopstrategy int2, amoppurpose char = s, amopopr oid,
		amopmethod oid = 403, amopsortfamily oid = 0`, forEachClass(func(l *listing, class types.OID, t types.Type) {
		for i, symbol := range strategies {
			if operator := comparisonOID(symbol, t); operator != 0 {
				l.add(num(operator), num(class), typeOID(t), typeOID(t), num(i+1), num(operator))
			}
		}
	}))
	provideFact(func(c call) types.Value { return pick(c.typeOrNone(c.oid(0)-operatorClass(0)).OID() != 0, yes, null) },
		"pg_opclass_is_visible pg_opfamily_is_visible(oid) bool")
}

func forEachClass(add func(l *listing, class types.OID, t types.Type)) func(*listing) {
	return func(l *listing) {
		for t := range types.BuiltIns() {
			if !t.IsArray() && t.Info().Category != types.PseudoCategory {
				add(l, operatorClass(t.OID()), t)
			}
		}
	}
}
