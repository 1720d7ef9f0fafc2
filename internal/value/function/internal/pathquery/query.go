// Package pathquery evaluates a jsonpath on documents.
//
// Each node gives its results, one at a time, to the step after it, and the last step adds them to a sequence.
// Most errors are those of the document, which make a predicate unknown and which a silent query ignores.
// The others, such as a missing variable, end the statement wherever they arise.
package pathquery

import (
	"context"
	"errors"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/function/internal/template"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/jsonpath"
	"github.com/winnowdb/winnow/internal/value/regex"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Query is a compiled path. It serves one goroutine at a time.
type Query struct {
	*jsonpath.Path
	Input
	patterns  map[*jsonpath.Node]*regex.Regex
	templates map[*jsonpath.Node]template.Time
	// lastFormat is the place among isoFormats of the one that last served.
	lastFormat int
	spare      []*sequence

	// current is @, and last the position that "last" stands for.
	current item
	last    int
	// forgiving says that a step gives nothing, and no error, for an item of the wrong shape.
	forgiving bool
	// predicates counts those that are open, and depth the nodes.
	predicates, depth int
	steps             int
	// fatal is an error that nothing may ignore.
	fatal error
	// base is the value that the items lie within, and bases counts those that have been numbered.
	base  base
	bases int64
}

// Input is what a path is evaluated on.
type Input struct {
	Document jsonb.Value
	// Variables is an object. Without it every variable is null.
	Variables jsonb.Value
	Silent    bool
	// Zoned, if set, has the zone in which times without one are compared with times that have one.
	Zoned *types.Env
	// Context may be nil.
	Context context.Context
}

// item is a JSON value, or the result of the method datetime.
type item struct {
	jsonb.Value
	moment *moment
}

func (it item) json() jsonb.Value {
	if it.moment != nil {
		return jsonb.AppendString(nil, it.moment.appendText(nil))
	}
	return it.Value
}

type sequence []item

// Compile reads the text of a path.
func Compile(text string) (*Query, error) {
	path, err := jsonpath.Parse(text)
	return &Query{Path: path, patterns: map[*jsonpath.Node]*regex.Regex{}, templates: map[*jsonpath.Node]template.Time{}}, err
}

// StaysSilent reports whether a silent evaluation without variables raises no error, whatever the document.
func (q *Query) StaysSilent() bool {
	depth, mayFail := 0, false
	q.Root.Walk(func(n *jsonpath.Node) {
		if depth += 2; n.Op == jsonpath.Descendants {
			depth += jsonb.MaxDepth
		}
		mayFail = mayFail || n.Op == jsonpath.Datetime || n.Op == jsonpath.KeyValue || n.Op == jsonpath.LikeRegex && q.pattern(n).MayFail()
	})
	return !mayFail && depth < maxDepth
}

// errFound ends an evaluation that has no sequence to fill at its first result.
var errFound = errors.New("found")

var (
	errVariables = pgerr.New(pgerr.InvalidParameterValue, `"vars" argument is not an object`).
			WithDetail(`Jsonpath parameters should be encoded as key-value pairs of "vars" object.`)
	errNotBoolean = pgerr.New(pgerr.SingletonJSONItemRequired, "single boolean result is expected")
)

// run returns the error for the caller, and whether one was ignored.
func (q *Query) run(in Input, out *sequence) (found, ignored bool, err error) {
	if in.Variables != nil && in.Variables.Kind() != jsonb.Object {
		return false, false, errVariables
	}
	q.Input, q.forgiving, q.fatal, q.bases = in, !q.Strict, nil, 1
	root := item{Value: in.Document}
	if out != nil {
		err = q.eval(q.Root, root, out)
	} else {
		found, err = q.exists(q.Root, root)
	}
	if q.Input, q.current, q.base = (Input{}), (item{}), (base{}); q.fatal != nil {
		return false, false, q.fatal
	}
	if in.Silent {
		return found, err != nil, nil
	}
	return found, false, err
}

// Exists reports whether there is a result, or NULL after an error that was ignored.
func (q *Query) Exists(in Input) (types.Value, error) {
	found, ignored, err := q.run(in, nil)
	if ignored {
		return types.Null, nil
	}
	return types.BoolValue(found), err
}

// Match returns the result of a path that is a predicate.
func (q *Query) Match(in Input) (types.Value, error) {
	results := q.borrow()
	defer q.release(results)
	switch _, _, err := q.run(in, results); {
	case err != nil:
		return types.Null, err
	case len(*results) == 1 && (*results)[0].Kind() == jsonb.Bool:
		return types.BoolValue((*results)[0].IsTrue()), nil
	case len(*results) == 1 && (*results)[0].Kind() == jsonb.Null, in.Silent:
		return types.Null, nil
	}
	return types.Null, errNotBoolean
}

// AppendResults appends every result, or those before an error that was ignored. They may be views of the input.
func (q *Query) AppendResults(dst []jsonb.Value, in Input) ([]jsonb.Value, error) {
	results := q.borrow()
	defer q.release(results)
	if _, _, err := q.run(in, results); err != nil {
		return dst, err
	}
	dst = memory.Grow(dst, len(*results))
	for _, result := range *results {
		dst = append(dst, result.json())
	}
	return dst, nil
}

func (q *Query) borrow() *sequence {
	if len(q.spare) == 0 {
		return &sequence{}
	}
	s := q.spare[len(q.spare)-1]
	q.spare = q.spare[:len(q.spare)-1]
	return s
}

func (q *Query) release(s *sequence) {
	clear(*s)
	*s = (*s)[:0]
	q.spare = append(q.spare, s)
}

// abort makes an error fatal.
func (q *Query) abort(err error) error {
	if q.fatal == nil {
		q.fatal = err
	}
	return err
}

// tick counts some work, and returns any fatal error, a cancel among them.
func (q *Query) tick(work int) error {
	const checkEvery = 1 << 12
	if q.steps += work; q.steps >= checkEvery && q.Context != nil {
		if q.steps = 0; q.Context.Err() != nil {
			return q.abort(q.Context.Err())
		}
	}
	return q.fatal
}

// maxDepth bounds the stack. Each step of a chain, and each level that .** descends, counts for one.
const maxDepth = 50_000

var errTooDeep = pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded").
	WithDetail("A jsonpath may take at most %d steps within each other.", maxDepth)

// enter goes one level deeper. The caller comes back up whatever the outcome.
func (q *Query) enter() error {
	if q.depth++; q.depth > maxDepth {
		return q.abort(errTooDeep)
	}
	return q.tick(1)
}

// exists evaluates all of a strict path, since a later error changes the answer.
func (q *Query) exists(n *jsonpath.Node, it item) (bool, error) {
	if q.Strict {
		results := q.borrow()
		defer q.release(results)
		err := q.eval(n, it, results)
		return len(*results) > 0, err
	}
	err := q.eval(n, it, nil)
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}

// operand returns the results of a node, in lax mode with the elements of each array in its place. The caller releases them.
func (q *Query) operand(n *jsonpath.Node, it item) (*sequence, error) {
	results := q.borrow()
	err := q.eval(n, it, results)
	if q.Strict || err != nil || len(*results) == 1 && (*results)[0].Kind() != jsonb.Array {
		return results, err
	}
	flat := q.borrow()
	defer q.release(results)
	for _, result := range *results {
		if result.Kind() != jsonb.Array {
			*flat = append(memory.Grow(*flat, 1), result)
			continue
		}
		*flat = memory.Grow(*flat, result.Len())
		for element := range result.Elements() {
			*flat = append(*flat, item{Value: element})
		}
	}
	return flat, nil
}
