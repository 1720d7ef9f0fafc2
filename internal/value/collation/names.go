// Package collation orders text as languages do, by the Unicode Collation Algorithm with CLDR's tailorings.
//
// A collation never changes how text is stored. The binder turns an ordering of text, and under a loose collation an
// equality too, into one of its [Key], so bounds and indexes, which are in the order of bytes, prove nothing about it.
package collation

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// icuSuffix ends the rule of a collation whose provider is ICU, after a language tag.
const icuSuffix = "-x-icu"

// Unicode is the standard's name for the root collation.
const Unicode types.Collation = "unicode"

// regions lists, for languages that many countries speak or that need no tailoring, where they are spoken.
// Any other language is listed with its likeliest region.
const regions = `en:US,GB,AU,CA,IE,IN,NZ,PH,SG,ZA,HK,NG,DK de:DE,AT,CH,LU es:ES,MX,AR,CL,CO,PE,US,VE fr:FR,BE,CA,CH,LU it:IT,CH nl:NL,BE pt:PT,BR
	sv:SE,FI ru:RU,UA zh:CN,HK,SG,TW ar:SA,AE,EG id:ID ms:MY sw:KE ga:IE eu:ES gl:ES ka:GE`

// firstOID follows PostgreSQL's fixed OIDs.
const firstOID = 12400

// BuiltIns returns the OID of each collation that every database has.
var BuiltIns = sync.OnceValue(func() map[types.Collation]types.OID {
	oids := map[types.Collation]types.OID{types.DefaultCollation: 100, types.CCollation: 950, types.POSIXCollation: 951, types.UCSCollation: 962, Unicode: 963}
	add := func(name string) {
		if oids[types.Collation(name)] == 0 {
			oids[types.Collation(name)] = firstOID + types.OID(len(oids))
		}
	}
	addRegion := func(base, region string) {
		for _, name := range []string{base + icuSuffix, base + "-" + region + icuSuffix, base + "_" + region, base + "_" + region + ".utf8"} {
			add(name)
		}
	}
	add(string(types.UTF8Collation))
	add("und" + icuSuffix)
	for entry := range strings.FieldsSeq(regions) {
		base, list, _ := strings.Cut(entry, ":")
		for region := range strings.SplitSeq(list, ",") {
			addRegion(base, region)
		}
	}
	for _, tag := range collate.Supported() {
		if base, _, _ := tag.Raw(); tag != language.Und && len(tag.Extensions()) == 0 {
			region, _ := tag.Region()
			add(tag.String() + icuSuffix)
			addRegion(base.String(), region.String())
		}
	}
	return oids
})

// Named returns the built-in collation of a name, in which the encoding may be spelled as any system does.
func Named(name string) (types.Collation, bool) {
	if locale, encoding, _ := strings.Cut(name, "."); strings.EqualFold(strings.ReplaceAll(encoding, "-", ""), "utf8") {
		name = locale + ".utf8"
	}
	return types.Collation(name), BuiltIns()[types.Collation(name)] != 0
}

// Locale returns the locale of a collation, and whether its provider is ICU and not libc.
func Locale(c types.Collation) (locale string, isICU bool) {
	switch c.Rule() {
	case Unicode:
		return "und", true
	case types.UCSCollation:
		return "C", false
	}
	return strings.CutSuffix(strings.TrimSuffix(string(c.Rule()), types.LooseMark), icuSuffix)
}

// Tag returns the language of a collation that IsLinguistic, with its options.
func Tag(c types.Collation) language.Tag {
	locale, _ := Locale(c)
	locale, _, _ = strings.Cut(locale, ".")
	return language.Make(locale)
}

// ICU's own spelling of a locale has these words for the keys and values of a language tag.
var oldWords = strings.NewReplacer("colstrength", "ks", "colcaselevel", "kc", "colbackwards", "kb", "colcasefirst", "kf", "colalternate", "ka",
	"colnumeric", "kn", "colnormalization", "kk", "colreorder", "kr", "collation", "co", "=phonebook", "-phonebk", "=traditional", "-trad",
	"=primary", "-level1", "=secondary", "-level2", "=tertiary", "-level3", "=quaternary", "-level4", "=identical", "-identic",
	"=non-ignorable", "-noignore", "=yes", "-true", "=no", "-false", "=", "-", ";", "-")

// options has the values that each key of a language tag may have.
var options = map[string]string{
	"ks": "level1 level2 level3 level4 identic", "ka": "noignore shifted", "kf": "upper lower false",
	"kb": "true false", "kc": "true false", "kn": "true false", "kk": "true false",
}

// FromICU returns the rule for a locale of ICU, such as de-u-co-phonebk or en@colNumeric=yes.
func FromICU(locale string) (types.Collation, error) {
	name, keywords, _ := strings.Cut(locale, "@")
	if name, _, _ = strings.Cut(name, "."); name == "" || name == "root" {
		name = "und"
	}
	if keywords != "" {
		name += "-u-" + oldWords.Replace(strings.ToLower(keywords))
	}
	tag, err := language.Parse(name)
	if err != nil {
		return "", pgerr.New(pgerr.InvalidParameterValue, `could not convert locale name "%s" to language tag`, locale)
	}
	extension, _ := tag.Extension('u')
	for _, key := range extension.Tokens() {
		value := cmp.Or(tag.TypeForKey(key), "true")
		switch allowed, known := options[key]; {
		case len(key) != 2, key == "co" && isTailored(tag):
		case !known:
			return "", pgerr.Unsupported(`the option %s-%s of a locale`, key, value)
		case !slices.Contains(strings.Fields(allowed), value):
			return "", pgerr.New(pgerr.InvalidParameterValue, `could not open collator for locale "%s"`, locale)
		default:
			tag, _ = tag.SetTypeForKey(key, value) // both have been checked
		}
	}
	return types.Collation(tag.String() + icuSuffix), nil
}

// isTailored reports whether there are tables for the kind of collation that a tag asks for.
func isTailored(tag language.Tag) bool {
	base, _ := tag.Base()
	return slices.ContainsFunc(collate.Supported(), func(other language.Tag) bool {
		its, _ := other.Base()
		return its == base && other.TypeForKey("co") == tag.TypeForKey("co")
	}) || tag.TypeForKey("co") == "standard" || base.String() == "zh" && tag.TypeForKey("co") == "pinyin"
}
