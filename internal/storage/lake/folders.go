package lake

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// hiveNull is the value of the folder for NULL.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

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

// findKey returns the innermost key of a name, or else of one that differs in case alone.
func findKey(keys []folderKey, name string, table *schema.Table) (found folderKey, ok bool) {
	for _, key := range keys {
		if key.name == name || found.name != name && strings.EqualFold(key.name, name) &&
			!slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.StoredName == key.name }) {
			found, ok = key, true
		}
	}
	return found, ok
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
	if k.value == hiveNull || !t.IsString() && isNullUnlessText(k.value) {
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
	given := slices.DeleteFunc(slices.Collect(maps.Keys(values)), func(text string) bool { return text == hiveNull || isNullUnlessText(text) })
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
