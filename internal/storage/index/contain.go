package index

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A gin index of documents or arrays has terms for keys. A term is 32 bits of a hash of an element, or of a scalar with the keys
// that lead to it through any arrays. Whatever contains a value has all its terms. jsonb_ops adds one for each key at the top.

// The seeds of the hashes.
const (
	valueSeed = iota
	keySeed
)

func term(seed uint64, key []byte) int64 { return int64(xxh3.HashSeed(key, seed) >> 32) }

func (k *key) hasTerms() bool {
	return k.method == schema.TextIndex && (k.expr.Type.Base == types.JSONBOID || k.expr.Type.IsArray())
}

// checkClass refuses a gin index of a type that has no operator class, or not the one that it names.
func (k *key) checkClass() error {
	var classes []string
	switch t := k.expr.Type; {
	case t.Base == types.TSVectorOID:
		classes = []string{"tsvector_ops"}
	case t.Base == types.JSONBOID:
		classes = []string{"jsonb_ops", schema.PathOps}
	case t.IsArray() && t.Element().Base == types.JSONOID:
		return pgerr.New(pgerr.UndefinedFunction, "could not identify a comparison function for type json")
	case t.IsArray():
		classes = []string{"array_ops"}
	}
	switch {
	case slices.Contains(classes, k.class) || k.class == "" && classes != nil:
		return nil
	case k.class == "":
		return pgerr.New(pgerr.UndefinedObject, `data type %s has no default operator class for access method "gin"`, k.expr.Type.Bare()).
			WithHint("Index a jsonb, an array or to_tsvector('english', column), or use another method.")
	case slices.Contains([]string{"tsvector_ops", "jsonb_ops", schema.PathOps, "array_ops"}, k.class):
		return pgerr.New(pgerr.DatatypeMismatch, `operator class "%s" does not accept data type %s`, k.class, k.expr.Type.Bare())
	}
	return pgerr.New(pgerr.UndefinedObject, `operator class "%s" does not exist for access method "gin"`, k.class)
}

// termFinder has room for the terms of one value.
type termFinder struct {
	terms    []int64
	key      []byte
	elements shred.ElementKeys
}

// of returns those of a document or an array, each once. They are valid until the next call.
func (f *termFinder) of(t types.Type, value []byte, withKeys bool) []int64 {
	if f.terms = f.terms[:0]; t.IsArray() {
		for key := range f.elements.Of(t, value) {
			f.terms = append(f.terms, term(valueSeed, key))
		}
	} else {
		f.addScalars(value, valueSeed)
	}
	for i := 0; withKeys && jsonb.Value(value).Kind() == jsonb.Object && i < jsonb.Value(value).Len(); i++ {
		key, _ := jsonb.Value(value).Member(i)
		f.terms = append(f.terms, term(keySeed, key))
	}
	slices.Sort(f.terms)
	return slices.Compact(f.terms)
}

func (f *termFinder) addScalars(v jsonb.Value, path uint64) {
	switch v.Kind() {
	case jsonb.Object:
		for key, value := range v.Members() {
			f.addScalars(value, xxh3.HashSeed(key, path))
		}
	case jsonb.Array:
		for element := range v.Elements() {
			f.addScalars(element, path)
		}
	default:
		f.key = types.AppendBytesKey(f.key[:0], types.JSONB, []byte(v))
		f.terms = append(f.terms, term(path, f.key))
	}
}

func (k *key) hasKeyTerms() bool { return !k.expr.Type.IsArray() && k.class != schema.PathOps }

// findTerms is findKeys for an index of terms.
func (f *feed) findTerms(values *vector.Vector) {
	var finder termFinder
	f.keys.Reset(types.Int8)
	f.present = f.present[:0]
	for _, row := range values.SelectNotNull(nil, vector.All(values.Len())) {
		for _, term := range finder.of(f.expr.Type, values.Bytes(int(row)), f.hasKeyTerms()) {
			f.keys.AppendInt(term)
			f.present = append(f.present, row)
		}
	}
}

// maxRequiredTerms is how many of a constant's terms are looked up. Any of them narrow the rows.
const maxRequiredTerms = 16

func (k *key) termProbes(conditions []*expr.Expr) (probes []probe) {
	var finder termFinder
	for _, e := range conditions {
		access, subject, constant := e.Searched()
		if access == function.NoAccess || !expr.Equal(subject.WithoutRelabel(), k.expr.WithoutRelabel()) {
			continue
		}
		sought := func() []int64 { return finder.of(constant.Type, []byte(constant.Value.Bytes), false) }
		switch {
		case access == function.Contains:
			terms := sought()
			for _, term := range terms[:min(len(terms), maxRequiredTerms)] {
				probes = append(probes, k.anyTerm(term))
			}
		case access == function.Overlaps:
			probes = append(probes, k.anyTerm(sought()...))
		case access >= function.HasKey && access <= function.HasAllKeys && k.hasKeyTerms():
			probes = append(probes, k.keyProbes(access, constant)...)
		}
	}
	return probes
}

// keyProbes finds the documents that have strings as keys, as elements or as their whole value.
func (k *key) keyProbes(access function.Access, constant *expr.Expr) (probes []probe) {
	var finder termFinder
	var terms []int64
	keys := []types.Value{constant.Value}
	if constant.Type.IsArray() {
		keys = types.UnpackArray(constant.Type, constant.Value.Bytes).Elements
	}
	for _, key := range keys {
		if key.Null {
			continue
		}
		terms = append(append(terms, term(keySeed, []byte(key.Bytes))), finder.of(types.JSONB, jsonb.AppendString(nil, key.Bytes), false)...)
		if access == function.HasAllKeys && len(probes) < maxRequiredTerms {
			probes = append(probes, k.anyTerm(terms[len(terms)-2:]...))
		}
	}
	if access == function.HasAllKeys {
		return probes
	}
	return []probe{k.anyTerm(terms...)}
}

func (k *key) anyTerm(terms ...int64) probe {
	p := &sortedProbe{key: k}
	for _, term := range terms {
		p.ranges = append(p.ranges, keyRange{types.IntValue(term), types.IntValue(term)})
	}
	return p
}
