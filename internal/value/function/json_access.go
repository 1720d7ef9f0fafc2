package function

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	defineJSONAccess[jsonb.Value]("jsonb", "infallible")
	defineJSONAccess[jsonb.Text]("json", "")

	Define("@> jsonb_contains(jsonb, jsonb) bool infallible", Lift2(func(c *Call, whole, part []byte) (bool, error) {
		return jsonb.Contains(whole, part, c.Canceled)
	}).Accessing(Contains))
	Define("<@ jsonb_contained(jsonb, jsonb) bool infallible", Lift2(func(c *Call, part, whole []byte) (bool, error) {
		return jsonb.Contains(whole, part, c.Canceled)
	}).Accessing(IsContained))
	Define("? jsonb_exists(jsonb, text) bool", Pure2(func(document, key []byte) bool { return jsonb.Value(document).Has(key) }).Accessing(HasKey))
	Define("?| jsonb_exists_any(jsonb, text[]) bool infallible", seekingKeys(true).Accessing(HasAnyKey))
	Define("?& jsonb_exists_all(jsonb, text[]) bool infallible", seekingKeys(false).Accessing(HasAllKeys))
}

func defineJSONAccess[D jsonb.Document[D]](name, promise string) {
	member := func(c *Call, document D) (D, error) { return document.Get(c.Args[1].Bytes(c.Row)), nil }
	element := func(c *Call, document D) (D, error) {
		i := int(c.Args[1].Ints[c.Row])
		// PostgreSQL holds a scalar jsonb as an array of one.
		if c.Args[0].Type.Base == types.JSONBOID && !document.Kind().IsContainer() && (i == 0 || i == -1) {
			return document, nil
		}
		return document.Index(i), nil
	}
	for _, form := range []struct{ arrow, suffix, result string }{{">", "", name}, {">>", "_text", "text"}} {
		result := ") " + form.result + " " + promise
		Define("-"+form.arrow+" "+name+"_object_field"+form.suffix+"("+name+", text"+result, extracting(member).Accessing(GetsMember))
		Define("-"+form.arrow+" "+name+"_array_element"+form.suffix+"("+name+", int4"+result, extracting(element))
		Define("#"+form.arrow+"("+name+", text[]"+result, extracting(followArray[D]).Accessing(FollowsPath))
		Define(name+"_extract_path"+form.suffix+"(from_json "+name+", path_elems text..."+result, extracting(followArguments[D]).Accessing(FollowsPath))
	}
	Define(name+"_typeof("+name+") text", Pure1(func(document []byte) string { return D(document).Kind().String() }).Accessing(NamesType))
}

// documentAt returns the json or jsonb of an argument, for a function that reads its strings or keys.
func documentAt[D jsonb.Document[D]](c *Call, i int) (D, error) {
	return readable[D](c.Args[i].Type, c.Args[i].Bytes(c.Row))
}

func readable[D jsonb.Document[D]](t types.Type, document []byte) (D, error) {
	if t.Base == types.JSONBOID {
		return D(document), nil
	}
	return D(jsonb.Text(document).Trimmed()), jsonb.CheckEscapes(document)
}

// extracting is the body of a function that gives a part of its first argument, as JSON or as text.
func extracting[D jsonb.Document[D]](find func(*Call, D) (D, error)) Function {
	return Batchwise(func(c *Call, rows int) error {
		for c.Row = 0; c.Row < rows; c.Row++ {
			part, err := documentAt[D](c, 0)
			if err == nil {
				part, err = find(c, part)
			}
			if err != nil {
				return err
			}
			appendJSONPart(c.Out, part)
			if c.IsFull(c.Out, rows) {
				return ErrBatchFull
			}
		}
		return c.Reserve(0)
	})
}

// textsAt returns the elements of an argument of type text[], with nil for NULL.
func (c *Call) textsAt(i int) [][]byte {
	packed := c.Args[i].Bytes(c.Row)
	if known, ok := c.compiled.([][]byte); ok && c.source == string(packed) {
		return known
	}
	elements := types.UnpackArray(c.Args[i].Type, packed).Elements
	texts := make([][]byte, len(elements))
	for i, element := range elements {
		if !element.Null {
			texts[i] = append([]byte{}, element.Bytes...)
		}
	}
	c.source, c.compiled = string(packed), texts
	return texts
}

func followArray[D jsonb.Document[D]](c *Call, document D) (D, error) {
	return follow(c, document, c.textsAt(1))
}

// costlyStep is the size of a document from which each step into it is worth a check for cancel.
const costlyStep = 1 << 16

func follow[D jsonb.Document[D]](c *Call, document D, path [][]byte) (D, error) {
	for _, step := range path {
		if step == nil {
			return nil, nil
		}
		if document = document.Step(step); len(document) > costlyStep && c.Canceled() != nil {
			return nil, c.Canceled()
		}
	}
	return document, nil
}

func followArguments[D jsonb.Document[D]](c *Call, document D) (D, error) {
	for _, step := range c.Args[1:] {
		if step.IsNull(c.Row) { // it came from a VARIADIC array
			return nil, nil
		}
		if document = document.Step(step.Bytes(c.Row)); len(document) > costlyStep && c.Canceled() != nil {
			return nil, c.Canceled()
		}
	}
	return document, nil
}

// manyKeys is the number of keys from which an array's strings are worth a set.
const manyKeys = 32

// seekingKeys is the body of a test that has some outcome as soon as the presence of one key equals it.
func seekingKeys(outcome bool) Function {
	return Lift1(func(c *Call, packed []byte) (bool, error) {
		document, keys := jsonb.Value(packed), c.textsAt(1)
		has := document.Has
		if document.Kind() == jsonb.Array && len(keys) >= manyKeys {
			held := map[string]bool{}
			for element := range document.Elements() {
				if element.Kind() == jsonb.String {
					held[string(element.Bytes())] = true
				}
			}
			has = func(key []byte) bool { return held[string(key)] }
		}
		return slices.ContainsFunc(keys, func(key []byte) bool { return key != nil && has(key) == outcome }) == outcome, nil
	})
}
