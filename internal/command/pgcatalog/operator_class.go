package pgcatalog

import (
	"cmp"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// operatorClass gives each type one class and one family, numbered after it. Winnow has one order for a type, whatever the index.
func operatorClass(of types.OID) types.OID { return 10000 + of }

// namedClasses are the others that the key of an index can show. Each has PostgreSQL's name, and is its own family.
var namedClasses = []struct {
	oid, of types.OID
	name    string
	method  schema.IndexMethod
}{
	{9901, types.TextOID, "text_pattern_ops", schema.SortedIndex},
	{9902, types.TextOID, "varchar_pattern_ops", schema.SortedIndex},
	{9903, types.CharOID, "bpchar_pattern_ops", schema.SortedIndex},
	{9904, types.JSONBOID, schema.PathOps, schema.TextIndex},
}

// classOf returns that of a key of the index.
func (i index) classOf(key int, t types.Type) types.OID {
	for _, class := range namedClasses {
		if class.name == cmp.Or(i.Class(key), i.Declared.Key(key).Class) {
			return class.oid
		}
	}
	return operatorClass(t.Base)
}

// strategies are the operators of a sorted index, numbered from 1.
var strategies = []string{"<", "<=", "=", ">=", ">"}

func init() {
	define(2616, "pg_opclass", `oid oid, opcmethod oid, opcname, opcnamespace oid = 11, opcowner oid = 10, opcfamily oid, opcintype oid,
		opcdefault bool, opckeytype oid = 0`, func(l *listing) {
		forEachClass(func(l *listing, class types.OID, t types.Type) {
			l.add(num(class), num(methodOIDs[schema.SortedIndex]), text(t.Info().Name+"_ops"), num(class), typeOID(t), yes)
		})(l)
		for _, class := range namedClasses {
			l.add(num(class.oid), num(methodOIDs[class.method]), text(class.name), num(class.oid), num(class.of), no)
		}
	})
	define(2753, "pg_opfamily", "oid oid, opfmethod oid, opfname, opfnamespace oid = 11, opfowner oid = 10", func(l *listing) {
		forEachClass(func(l *listing, class types.OID, t types.Type) {
			l.add(num(class), num(methodOIDs[schema.SortedIndex]), text(t.Info().Name+"_ops"))
		})(l)
		for _, class := range namedClasses {
			l.add(num(class.oid), num(methodOIDs[class.method]), text(class.name))
		}
	})
	define(2602, "pg_amop", `oid oid, amopfamily oid, amoplefttype oid, amoprighttype oid, amopstrategy int2, amoppurpose char = s, amopopr oid,
		amopmethod oid = 403, amopsortfamily oid = 0`, forEachClass(func(l *listing, class types.OID, t types.Type) {
		for i, symbol := range strategies {
			if operator := comparisonOID(symbol, t); operator != 0 {
				l.add(num(operator), num(class), typeOID(t), typeOID(t), num(i+1), num(operator))
			}
		}
	}))
	provideFact(func(c call) types.Value {
		isNamed := c.oid(0)-namedClasses[0].oid < types.OID(len(namedClasses))
		return pick(isNamed || c.typeOrNone(c.oid(0)-operatorClass(0)).OID() != 0, yes, null)
	}, "pg_opclass_is_visible pg_opfamily_is_visible(oid) bool")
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
