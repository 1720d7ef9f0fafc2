package collation

import (
	"bytes"
	"fmt"
	"regexp"
	"sync"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// A key is the weights of a text, two zero bytes, and the text itself, which breaks ties and has no zero byte.

// keyFunctions keeps one function for each keyKind, since expressions compare their functions by address.
var keyFunctions sync.Map

type keyKind struct {
	rule     types.Collation
	withText bool
}

// Key returns the function that makes a bytea of a text, or a bytea[] of an array of them, with the order and the equality
// of a collation. That of a loose one ends after the weights.
func Key(c types.Collation) *function.Function { return keyFunction(keyKind{c.Rule(), !c.IsLoose()}) }

// FullKey is Key, but always ends in the text.
func FullKey(c types.Collation) *function.Function { return keyFunction(keyKind{c.Rule(), true}) }

func keyFunction(kind keyKind) *function.Function {
	if known, ok := keyFunctions.Load(kind); ok {
		return known.(*function.Function)
	}
	made := elementwise("sort_key", func() converter {
		k := newKeyer(Tag(kind.rule))
		if !kind.withText {
			return k.appendWeights
		}
		return func(dst, text []byte) []byte { return append(append(k.appendWeights(dst, text), 0, 0), text...) }
	})
	stored, _ := keyFunctions.LoadOrStore(kind, made)
	return stored.(*function.Function)
}

// Text is the inverse of every FullKey.
var Text = elementwise("text_of_key", func() converter {
	return func(dst, key []byte) []byte { return append(dst, key[bytes.LastIndexByte(key, 0)+1:]...) }
})

// converter appends what it makes of one value.
type converter func(dst, value []byte) []byte

type keyer struct {
	collator *collate.Collator
	buffer   collate.Buffer
	// swapsCase puts capitals first, which the collator cannot do itself.
	swapsCase bool
	// numeric orders numbers by their values. The collator's own option misplaces what follows a zero.
	numeric bool
	// addsCase tells case apart where the strength would not. The collator's own option tells accents apart too.
	addsCase bool
}

func newKeyer(tag language.Tag) *keyer {
	base, _ := tag.Base()
	first := tag.TypeForKey("kf")
	k := &keyer{swapsCase: first == "upper" || first == "" && (base.String() == "da" || base.String() == "mt"), numeric: tag.TypeForKey("kn") == "true"}
	k.addsCase = tag.TypeForKey("kc") == "true" && (tag.TypeForKey("ks") == "level1" || tag.TypeForKey("ks") == "level2")
	for _, key := range []string{"kn", "kc"} {
		tag, _ = tag.SetTypeForKey(key, "") // removing a key cannot fail
	}
	k.collator = collate.New(tag)
	return k
}

func (k *keyer) appendWeights(dst, text []byte) []byte {
	weighed := text
	if k.swapsCase {
		weighed = bytes.Map(otherCase, text)
	}
	if k.numeric {
		weighed = number.ReplaceAllFunc(weighed, withLength)
	}
	k.buffer.Reset()
	if dst = append(dst, k.collator.Key(&k.buffer, weighed)...); k.addsCase {
		return appendCases(append(dst, 0, 0), weighed)
	}
	return dst
}

// appendCases appends a weight for the case of each letter, up to the last capital.
func appendCases(dst, text []byte) []byte {
	const small, capital = 1, 2
	end := len(dst)
	for _, r := range string(text) {
		if unicode.IsUpper(r) {
			dst = append(dst, capital)
			end = len(dst)
		} else if unicode.IsLetter(r) {
			dst = append(dst, small)
		}
	}
	return dst[:end]
}

var number = regexp.MustCompile(`[0-9]{1,254}`)

// withLength spells a number so that the order of its digits is that of its value.
func withLength(digits []byte) []byte {
	digits = bytes.TrimLeft(digits, "0")
	return fmt.Appendf(nil, "%03d%s", len(digits), digits)
}

// otherCase changes only a letter that would change back.
func otherCase(r rune) rune {
	if lower := unicode.ToLower(r); lower != r && unicode.ToUpper(lower) == r {
		return lower
	}
	if upper := unicode.ToUpper(r); unicode.ToLower(upper) == r {
		return upper
	}
	return r
}

// keyGrowth is about the most bytes that a key has for each byte of its text.
const keyGrowth = 8

func elementwise(name string, newConverter func() converter) *function.Function {
	return function.Function{Infallible: true, NewKernel: func(env *function.Env) function.Kernel {
		convert := newConverter()
		return function.Batchwise(func(c *function.Call, rows int) error {
			in, out := c.Args[0], c.Out
			for row := range rows {
				value := in.Bytes(row)
				if err := c.Reserve(keyGrowth * int64(len(value))); err != nil {
					return err
				}
				switch {
				case in.Type.IsArray():
					out.AppendValue(convertElements(convert, in.Type, out.Type, value))
				case in.Type.Base == types.CharOID:
					out.AppendBuilt(convert(out.Data, types.TrimPadding(value)))
				default:
					out.AppendBuilt(convert(out.Data, value))
				}
			}
			return nil
		}).NewKernel(env)
	}}.Named(name)
}

func convertElements(convert converter, from, to types.Type, packed []byte) types.Value {
	array := types.UnpackArray(from, packed)
	for i, element := range array.Elements {
		if from.Element().Base == types.CharOID {
			element.Bytes = types.TrimPadding(element.Bytes)
		}
		if !element.Null {
			array.Elements[i].Bytes = string(convert(nil, []byte(element.Bytes)))
		}
	}
	return array.Pack(to)
}
