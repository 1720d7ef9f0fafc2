package function

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"math/bits"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	DefineFor("text bytea", "md5($) text", Pure1(func(value []byte) []byte {
		sum := md5.Sum(value)
		return hex.AppendEncode(nil, sum[:])
	}))
	for name, newHash := range map[string]func() hash.Hash{"sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New} {
		Define(name+"(bytea) bytea", Pure1(func(value []byte) []byte {
			digest := newHash()
			digest.Write(value)
			return digest.Sum(nil)
		}))
	}
	Define("encode(bytea, text) text", Lift2(encode))
	Define("decode(text, text) bytea", Checked2(decode))
	Define("convert_from(bytea, name) text stable", Checked2(convertFrom))
	Define("convert_to(text, name) bytea stable", Checked2(convertTo))
	for _, name := range strings.Fields("bool int2 int4 int8 float4 float8 text bytea numeric date time timestamp timestamptz interval uuid") {
		separator := "_"
		if slices.Contains([]string{"bool", "text", "bytea"}, name) || strings.ContainsAny(name, "248") {
			separator = ""
		}
		Define(name+separator+"send("+name+") bytea", Lift(func(c *Call) ([]byte, error) {
			return types.AppendBinary(nil, c.Args[0].Type, c.Arg(0)), nil
		}))
	}

	Define("bit_count(bytea) int8", Pure1(func(value []byte) (count int64) {
		for _, c := range value {
			count += int64(bits.OnesCount8(c))
		}
		return count
	}))
	Define("get_byte(bytea, int4) int4", Checked2(bitField(8).get))
	Define("get_bit(bytea, int8) int4", Checked2(bitField(1).get))
	Define("set_byte(bytea, int4, int4) bytea", Lift3(bitField(8).set))
	Define("set_bit(bytea, int8, int4) bytea", Lift3(bitField(1).set))
}

func encode(c *Call, value []byte, format string) ([]byte, error) {
	const bytesPerLine = 57
	text := c.scratch[:0]
	switch strings.ToLower(format) {
	case "hex":
		text = hex.AppendEncode(text, value)
	case "escape":
		text = types.AppendEscapedBytea(text, value, false)
	case "base64":
		for ; len(value) >= bytesPerLine; value = value[bytesPerLine:] {
			text = append(base64.StdEncoding.AppendEncode(text, value[:bytesPerLine]), '\n')
		}
		text = base64.StdEncoding.AppendEncode(text, value)
	default:
		return nil, invalidParameter(`unrecognized encoding: "%s"`, format)
	}
	return c.Built(text)
}

func decode(text, format string) (string, error) {
	switch strings.ToLower(format) {
	case "hex":
		return types.DecodeHex(text)
	case "escape":
		return types.UnescapeBytea(text)
	case "base64":
		value, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if err != nil {
			return "", invalidParameter("invalid base64 data")
		}
		return string(value), nil
	}
	return "", invalidParameter(`unrecognized encoding: "%s"`, format)
}

// characterSets holds nil for the encodings that need no conversion.
var characterSets = map[string]*charmap.Charmap{
	"utf8": nil, "unicode": nil, "sqlascii": nil, "latin1": charmap.ISO8859_1, "iso88591": charmap.ISO8859_1, "latin2": charmap.ISO8859_2,
	"latin9": charmap.ISO8859_15, "win1250": charmap.Windows1250, "win1251": charmap.Windows1251, "win1252": charmap.Windows1252,
}

var encodingPunctuation = strings.NewReplacer("-", "", "_", "")

func characterSet(name string) (*charmap.Charmap, error) {
	set, ok := characterSets[encodingPunctuation.Replace(strings.ToLower(name))]
	if !ok {
		return nil, invalidParameter(`invalid encoding name "%s"`, name).WithHint("Use UTF8, LATIN1, LATIN2, LATIN9, or WIN1250 to WIN1252.")
	}
	return set, nil
}

func convertFrom(value []byte, name string) ([]byte, error) {
	set, err := characterSet(name)
	if set != nil {
		value, err = set.NewDecoder().Bytes(value)
	}
	if err != nil {
		return nil, err
	}
	return value, types.CheckUTF8(value)
}

func convertTo(text []byte, name string) ([]byte, error) {
	set, err := characterSet(name)
	if set == nil {
		return text, err
	}
	if text, err = set.NewEncoder().Bytes(text); err != nil {
		return nil, pgerr.New(pgerr.UntranslatableCharacter, `a character has no equivalent in encoding "%s"`, name)
	}
	return text, nil
}

// bitField is the width in bits of the parts of a bytea that are numbered: 1 or 8.
type bitField int64

func (width bitField) get(value []byte, index int64) (int64, error) {
	if count := int64(len(value)) * 8 / int64(width); index < 0 || index >= count {
		return 0, pgerr.New(pgerr.ArraySubscriptError, "index %d out of valid range, 0..%d", index, count-1)
	}
	bit := index * int64(width)
	return int64(value[bit/8]) >> (bit % 8) & (1<<width - 1), nil
}

func (width bitField) set(_ *Call, value []byte, index, replacement int64) ([]byte, error) {
	old, err := width.get(value, index)
	if err != nil {
		return nil, err
	}
	if width == 1 && replacement&^1 != 0 {
		return nil, invalidParameter("new bit must be 0 or 1")
	}
	bit, changed := index*int64(width), bytes.Clone(value)
	changed[bit/8] ^= byte(old^replacement) << (bit % 8)
	return changed, nil
}
