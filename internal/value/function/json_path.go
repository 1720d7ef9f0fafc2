package function

import (
	"sync"

	"github.com/winnowdb/winnow/internal/value/function/internal/pathquery"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	Define("@? jsonb_path_exists_opr(jsonb, jsonpath) bool", querying(false, pathExists).Guarded(1, staysSilent).Accessing(FindsPath))
	Define("@@ jsonb_path_match_opr(jsonb, jsonpath) bool", querying(false, pathMatches).Guarded(1, staysSilent).Accessing(MatchesPath))
	for _, zoned := range []bool{false, true} {
		signature := func(name, result string) string {
			if zoned {
				name, result = name+"_tz", result+" stable"
			}
			return "jsonb_path_" + name + "(target jsonb, path jsonpath, vars jsonb = {}, silent bool = false) " + result
		}
		Define(signature("exists", "bool"), querying(zoned, pathExists))
		Define(signature("match", "bool"), querying(zoned, pathMatches))
		Define(signature("query_first", "jsonb"), querying(zoned, firstPathResult))
		Define(signature("query_array", "jsonb"), querying(zoned, pathResultArray))
		Define(signature("query", "jsonb"), Function{Expand: func(env *Env, _ []types.Type, args []types.Value) (RowSet, error) {
			in := pathInput(env, zoned, []byte(args[0].Bytes))
			in.Variables, in.Silent = jsonb.Value(args[2].Bytes), args[3].IsTrue()
			return pathResultSet(args[1].Bytes, in)
		}})
	}
}

func staysSilent(path types.Value) bool {
	q, err := pathquery.Compile(path.Bytes)
	return err == nil && q.StaysSilent()
}

// pathInput returns the input of an operator, which is silent and has no variables.
func pathInput(env *Env, zoned bool, document []byte) pathquery.Input {
	in := pathquery.Input{Document: document, Silent: true, Context: env.Context}
	if zoned {
		in.Zoned = &env.Env
	}
	return in
}

func querying(zoned bool, compute func(*Call, *pathquery.Query, pathquery.Input) (types.Value, error)) Function {
	return Lift2(func(c *Call, document, path []byte) (types.Value, error) {
		q, err := compiledFrom(c, path, pathquery.Compile)
		if err != nil {
			return types.Null, err
		}
		in := pathInput(c.Env, zoned, document)
		if len(c.Args) > 2 {
			in.Variables, in.Silent = c.Args[2].Bytes(c.Row), c.Args[3].Ints[c.Row] != 0
		}
		return compute(c, q, in)
	})
}

func pathExists(_ *Call, q *pathquery.Query, in pathquery.Input) (types.Value, error) {
	return q.Exists(in)
}

func pathMatches(_ *Call, q *pathquery.Query, in pathquery.Input) (types.Value, error) {
	return q.Match(in)
}

// fewResults is how many need no allocation.
const fewResults = 8

func firstPathResult(_ *Call, q *pathquery.Query, in pathquery.Input) (types.Value, error) {
	results, err := q.AppendResults(make([]jsonb.Value, 0, fewResults), in)
	if len(results) == 0 {
		return types.Null, err
	}
	return types.BytesValue(string(results[0])), nil
}

func pathResultArray(c *Call, q *pathquery.Query, in pathquery.Input) (types.Value, error) {
	results, err := q.AppendResults(make([]jsonb.Value, 0, fewResults), in)
	if err != nil {
		return types.Null, err
	}
	b := c.startDocument()
	b.Begin(jsonb.Array)
	for _, result := range results {
		b.Value(result)
	}
	b.End()
	packed, err := c.finishDocument()
	return types.BytesValue(string(packed)), err
}

// recentQueries spares compiling a path for each row, since a function that returns a set keeps nothing between its rows.
var recentQueries = sync.Pool{New: func() any { return map[string]*pathquery.Query{} }}

const maxRecentQueries = 16

func pathResultSet(path string, in pathquery.Input) (_ RowSet, err error) {
	recent := recentQueries.Get().(map[string]*pathquery.Query)
	q := recent[path]
	if q == nil {
		if q, err = pathquery.Compile(path); err != nil {
			return nil, err
		}
		if len(recent) == maxRecentQueries {
			clear(recent)
		}
		recent[path] = q
	}
	results, err := q.AppendResults(nil, in)
	if err != nil {
		return nil, err
	}
	recentQueries.Put(recent)
	return func(out []*vector.Vector, limit int) (int, error) {
		limit = min(limit, len(results))
		for _, result := range results[:limit] {
			out[0].Expect(len(result))
			out[0].AppendBytes(result)
		}
		results = results[limit:]
		return limit, nil
	}, nil
}
