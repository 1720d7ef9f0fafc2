package function

import (
	"regexp"
	"strconv"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	Define("pg_input_is_valid(text, text) bool stable", Lift2(func(c *Call, text string, typeName []byte) (bool, error) {
		t, err := compiledFrom(c, typeName, typeWithModifier)
		if err != nil {
			return false, err
		}
		_, err = types.ParseText(&c.Env.Env, t, text)
		return err == nil, nil
	}))
	columns := []Column{{"message", types.Text}, {"detail", types.Text}, {"hint", types.Text}, {"sql_error_code", types.Text}}
	Define("pg_input_error_info(value text, type_name text) record stable", Function{Columns: columns, Expand: inputErrorInfo})
}

var modifierText = regexp.MustCompile(`\(\s*(\d{1,9})\s*(?:,\s*(-?\d{1,9})\s*)?\)`)

func typeWithModifier(name string) (types.Type, error) {
	t, ok := types.BySQLName(name)
	if !ok {
		return t, pgerr.New(pgerr.UndefinedObject, `type "%s" does not exist`, name)
	}
	var args []int
	for _, digits := range modifierText.FindStringSubmatch(name) {
		if n, err := strconv.Atoi(digits); err == nil {
			args = append(args, n)
		}
	}
	return t.WithModifier(args...)
}

func inputErrorInfo(env *Env, _ []types.Type, args []types.Value) (RowSet, error) {
	t, err := typeWithModifier(args[1].Bytes)
	if err != nil {
		return nil, err
	}
	fault, done := &pgerr.Error{}, false
	if _, err := types.ParseText(&env.Env, t, args[0].Bytes); err != nil {
		fault = pgerr.From(err)
	}
	return func(out []*vector.Vector, _ int) (int, error) {
		if done {
			return 0, nil
		}
		for i, field := range []string{fault.Message, fault.Detail, fault.Hint, string(fault.Code)} {
			out[i].AppendValue(types.Value{Null: field == "", Bytes: field})
		}
		done = true
		return 1, nil
	}, nil
}
