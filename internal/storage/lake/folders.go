package lake

import (
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// NullFolder is the value of the folder for NULL.
const NullFolder = "__HIVE_DEFAULT_PARTITION__"

// folderKey is a folder named key=value.
type folderKey struct{ name, value string }

// folderKeys returns those on the way to a file, outermost first.
func folderKeys(path string) (keys []folderKey) {
	for name := range strings.SplitSeq(filepath.Dir(path), string(filepath.Separator)) {
		if key, value, ok := strings.Cut(name, "="); ok && key != "" {
			keys = append(keys, folderKey{unescape(key), unescape(value)})
		}
	}
	return keys
}

// FolderKeys yields the name and the value of each key=value folder in a path of folders, outermost first.
func FolderKeys(folders string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, key := range folderKeys(folders + "/") {
			if !yield(key.name, key.value) {
				return
			}
		}
	}
}

// AppendFolderText appends a key or a value for a folder's name, in which nothing of it can mean more than text.
func AppendFolderText(dst, text []byte) []byte {
	for i, c := range text {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{}[]^<>|", c) >= 0 || (c == '.' || c == ' ') && (i == 0 || i == len(text)-1) {
			dst = fmt.Appendf(dst, "%%%02X", c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// keyValue returns the value that some keys give a column, or nil. A key has the column's name, or one that differs in case
// alone and is no other column's. A folder within cannot overrule it, since a query may never have entered the outer one.
func keyValue(keys []folderKey, column *schema.Column, table *schema.Table) (*types.Value, error) {
	var found *folderKey
	for i, key := range keys {
		switch {
		case key.name != column.StoredName && (!strings.EqualFold(key.name, column.StoredName) ||
			slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.StoredName == key.name })):
		case found != nil && found.value != key.value:
			return nil, pgerr.New(pgerr.InvalidTableDefinition, "two folders, one within the other, give column %q different values", column.Name)
		default:
			found = &keys[i]
		}
	}
	if found == nil {
		return nil, nil
	}
	value, err := found.parse(column.Type)
	if err == nil && !value.Null && !column.Rounds && columnstore.MayRound(types.Text, column.Type) {
		err = columnstore.CheckExact(found.value, column.Type, value)
	}
	if err != nil {
		return nil, err
	}
	return &value, nil
}

// unescape leaves a percent sign that starts no escape as it is, as Hive does.
func unescape(text string) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(code), i+2
			}
		}
		plain.WriteByte(c)
	}
	return plain.String()
}

// isNullUnlessText reports the other spellings of NULL that writers use, and that text can hold as they are.
func isNullUnlessText(text string) bool { return text == "" || strings.EqualFold(text, "null") }

func (k folderKey) parse(t types.Type) (types.Value, error) {
	if k.value == NullFolder || !t.IsString() && isNullUnlessText(k.value) {
		return types.Null, nil
	}
	if err := types.CheckUTF8([]byte(k.value)); err != nil {
		return types.Null, err
	}
	return types.ParseText(nil, t, k.value)
}

const (
	integerShape   = `-?(0|[1-9]\d*)`
	dateShape      = `\d{4}-\d\d-\d\d`
	timestampShape = dateShape + `[ T]\d\d:\d\d(:\d\d(\.\d+)?)?`
)

// keyShapes lists the types that a key may get, in order of preference. A code with leading zeros fits none.
var keyShapes = []struct {
	t     types.Type
	shape *regexp.Regexp
}{
	{types.Int8, regexp.MustCompile(`^` + integerShape + `$`)},
	{types.Of(types.NumericOID), regexp.MustCompile(`^` + integerShape + `(\.\d+)?$`)},
	{types.Bool, regexp.MustCompile(`^(?i:true|false)$`)},
	{types.Date, regexp.MustCompile(`^` + dateShape + `$`)},
	{types.Timestamp, regexp.MustCompile(`^(` + dateShape + `|` + timestampShape + `)$`)},
	{types.TimestampTZ, regexp.MustCompile(`^` + timestampShape + `(Z|[+-]\d\d(:?\d\d)?)$`)},
}

// inferKeyType returns the first type that holds every value, and keeps those that are spelled differently apart.
func inferKeyType(values map[string]bool) types.Type {
	given := slices.DeleteFunc(slices.Collect(maps.Keys(values)), func(text string) bool { return text == NullFolder || isNullUnlessText(text) })
	for _, candidate := range keyShapes {
		seen := map[string]bool{}
		misfits := func(text string) bool {
			value, err := types.ParseText(nil, candidate.t, text)
			if err != nil || !candidate.shape.MatchString(text) {
				return true
			}
			// Versions 1.1 and 1.10 are not numbers.
			key := string(types.AppendKey(nil, candidate.t, value))
			repeats := seen[key] && candidate.t.Base == types.NumericOID
			seen[key] = true
			return repeats
		}
		if len(given) > 0 && !slices.ContainsFunc(given, misfits) {
			return candidate.t
		}
	}
	return types.Text
}
