package types

import (
	"cmp"
	"slices"
	"sync"
)

// lackedInfos are PostgreSQL's built-in types that Winnow has no values of. Clients look them up all the same.
var lackedInfos = []Info{
	{OID: 29, Name: "cid", Length: 4, Category: UserCategory, Array: 1012},
	{OID: 32, Name: "pg_ddl_command", Length: 8, Category: PseudoCategory},
	{OID: 142, Name: "xml", Length: -1, Category: UserCategory, Array: 143},
	{OID: 269, Name: "table_am_handler", Length: 4, Category: PseudoCategory},
	{OID: 325, Name: "index_am_handler", Length: 4, Category: PseudoCategory},
	{OID: 600, Name: "point", Length: 16, Category: GeometryCategory, Array: 1017},
	{OID: 601, Name: "lseg", Length: 32, Category: GeometryCategory, Array: 1018},
	{OID: 602, Name: "path", Length: -1, Category: GeometryCategory, Array: 1019},
	{OID: 603, Name: "box", Length: 32, Category: GeometryCategory, Array: 1020},
	{OID: 604, Name: "polygon", Length: -1, Category: GeometryCategory, Array: 1027},
	{OID: 628, Name: "line", Length: 24, Category: GeometryCategory, Array: 629},
	{OID: 718, Name: "circle", Length: 24, Category: GeometryCategory, Array: 719},
	{OID: 774, Name: "macaddr8", Length: 8, Category: UserCategory, Array: 775},
	{OID: 790, Name: "money", Length: 8, Category: NumericCategory, Array: 791},
	{OID: 829, Name: "macaddr", Length: 6, Category: UserCategory, Array: 1040},
	{OID: 1266, Name: "timetz", SQLName: "time with time zone", Length: 12, Category: DateTimeCategory, Array: 1270},
	{OID: 1790, Name: "refcursor", Length: -1, Category: UserCategory, Array: 2201},
	{OID: 2203, Name: "regoper", Length: 4, Category: NumericCategory, Array: 2208},
	{OID: 2204, Name: "regoperator", Length: 4, Category: NumericCategory, Array: 2209},
	{OID: 2275, Name: "cstring", Length: -2, Category: PseudoCategory, Array: 1263},
	{OID: 2279, Name: "trigger", Length: 4, Category: PseudoCategory},
	{OID: 2280, Name: "language_handler", Length: 4, Category: PseudoCategory},
	{OID: 2281, Name: "internal", Length: 8, Category: PseudoCategory},
	{OID: 2970, Name: "txid_snapshot", Length: -1, Category: UserCategory, Array: 2949},
	{OID: 3115, Name: "fdw_handler", Length: 4, Category: PseudoCategory},
	{OID: 3220, Name: "pg_lsn", Length: 8, Category: UserCategory, Array: 3221},
	{OID: 3310, Name: "tsm_handler", Length: 4, Category: PseudoCategory},
	{OID: 3361, Name: "pg_ndistinct", Length: -1, Category: InternalCategory},
	{OID: 3402, Name: "pg_dependencies", Length: -1, Category: InternalCategory},
	{OID: 3642, Name: "gtsvector", Length: -1, Category: UserCategory, Array: 3644},
	{OID: 3734, Name: "regconfig", Length: 4, Category: NumericCategory, Array: 3735},
	{OID: 3769, Name: "regdictionary", Length: 4, Category: NumericCategory, Array: 3770},
	{OID: 3831, Name: "anyrange", Length: -1, Category: PseudoCategory},
	{OID: 3838, Name: "event_trigger", Length: 4, Category: PseudoCategory},
	{OID: 4451, Name: "int4multirange", Length: -1, Category: RangeCategory, Array: 6150},
	{OID: 4532, Name: "nummultirange", Length: -1, Category: RangeCategory, Array: 6151},
	{OID: 4533, Name: "tsmultirange", Length: -1, Category: RangeCategory, Array: 6152},
	{OID: 4534, Name: "tstzmultirange", Length: -1, Category: RangeCategory, Array: 6153},
	{OID: 4535, Name: "datemultirange", Length: -1, Category: RangeCategory, Array: 6155},
	{OID: 4536, Name: "int8multirange", Length: -1, Category: RangeCategory, Array: 6157},
	{OID: 4537, Name: "anymultirange", Length: -1, Category: PseudoCategory},
	{OID: 4538, Name: "anycompatiblemultirange", Length: -1, Category: PseudoCategory},
	{OID: 4600, Name: "pg_brin_bloom_summary", Length: -1, Category: InternalCategory},
	{OID: 4601, Name: "pg_brin_minmax_multi_summary", Length: -1, Category: InternalCategory},
	{OID: 5017, Name: "pg_mcv_list", Length: -1, Category: InternalCategory},
	{OID: 5038, Name: "pg_snapshot", Length: -1, Category: UserCategory, Array: 5039},
	{OID: 5069, Name: "xid8", Length: 8, Category: UserCategory, Array: 271},
	{OID: 5079, Name: "anycompatiblenonarray", Length: 4, Category: PseudoCategory},
	{OID: 5080, Name: "anycompatiblerange", Length: -1, Category: PseudoCategory},
}

// Lacked returns those types and their arrays. The caller must not change them.
var Lacked = sync.OnceValue(func() (all []Info) {
	for _, info := range lackedInfos {
		info.SQLName = cmp.Or(info.SQLName, info.Name)
		if all = append(all, info); info.Array != 0 {
			all = append(all, info.arrayOf())
		}
	}
	return all
})

// FindLacked returns the first of them that passes a test.
func FindLacked(test func(Info) bool) (Info, bool) {
	if i := slices.IndexFunc(Lacked(), test); i >= 0 {
		return Lacked()[i], true
	}
	return Info{}, false
}
