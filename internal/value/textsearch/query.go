package textsearch

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Operator is the kind of a node of a query.
type Operator uint8

// The operators, from the one that binds most loosely.
const (
	Or Operator = iota + 1
	And
	Phrase
	Not
	Term Operator = 0
)

// Query is a tree of operators over terms. The nil Query matches nothing.
type Query struct {
	Op Operator
	// A Term matches Lexeme, or with Prefix all that start so. Weights has a bit for each weight allowed, or none for all.
	Lexeme  string
	Prefix  bool
	Weights int
	// Not has only Left. In a Phrase, Right starts Distance words after Left ends.
	Left, Right *Query
	Distance    int
	depth       int
}

// maxDepth keeps the recursion over a query shallow.
const maxDepth = 10000

var errTooDeep = pgerr.New(pgerr.StatementTooComplex, "tsquery is nested more than %d levels deep", maxDepth)

func checkedQuery(q *Query) (*Query, error) {
	if q != nil && q.depth > maxDepth {
		return nil, errTooDeep
	}
	return q, nil
}

// Combine joins two queries, of which either may be empty.
func Combine(op Operator, distance int, left, right *Query) *Query {
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	}
	return &Query{Op: op, Left: left, Right: right, Distance: distance, depth: max(left.depth, right.depth) + 1}
}

// Negate returns the query that matches what q does not, unless q is empty.
func Negate(q *Query) *Query {
	if q == nil {
		return nil
	}
	return &Query{Op: Not, Left: q, depth: q.depth + 1}
}

func (q *Query) String() string {
	if q == nil {
		return ""
	}
	return string(q.appendText(nil, Or))
}

func (q *Query) appendText(text []byte, loosest Operator) []byte {
	switch {
	case q.Op == Term:
		if text = append(text, quoted(q.Lexeme)...); q.Prefix {
			text = append(text, ":*"...)
		} else if q.Weights != 0 {
			text = append(text, ':')
		}
		for weight := len(weightLetters) - 1; weight >= 0; weight-- {
			text = append(text, weightLetters[weight:weight+q.Weights>>weight&1]...)
		}
		return text
	case q.Op < loosest:
		return append(q.appendText(append(text, "( "...), Or), " )"...)
	case q.Op == Not:
		return q.Left.appendText(append(text, '!'), Not)
	case q.Op != Phrase:
		return q.Right.appendText(append(q.Left.appendText(text, q.Op), ' ', "|&"[q.Op-Or], ' '), q.Op)
	}
	operator := " <-> "
	if q.Distance != 1 {
		operator = " <" + strconv.Itoa(q.Distance) + "> "
	}
	return q.Right.appendText(append(q.Left.appendText(text, Phrase), operator...), Not)
}

// ParseQuery reads the text form of a tsquery.
func ParseQuery(text string) (*Query, error) {
	p := queryParser{rest: strings.TrimLeft(text, spaces)}
	if p.rest == "" {
		return nil, nil
	}
	q := p.operation(Or)
	switch {
	case p.nesting > maxDepth:
		return nil, errTooDeep
	case p.tooFar:
		return nil, pgerr.New(pgerr.InvalidParameterValue, "distance in phrase operator must be an integer value between zero and %d inclusive", maxDistance)
	case p.failed || p.rest != "":
		return nil, syntaxError("tsquery", text)
	}
	return checkedQuery(q)
}

type queryParser struct {
	rest    string
	nesting int
	failed  bool
	tooFar  bool
}

var (
	operatorText = [...]*regexp.Regexp{
		Or: regexp.MustCompile(`^\|`), And: regexp.MustCompile(`^&`), Phrase: regexp.MustCompile(`^<(?:-|(\d{1,5}))>`),
	}
	termSuffix = regexp.MustCompile(`^(?::[*A-Da-d]*)?`)
)

func (p *queryParser) skip(prefix string) bool {
	rest, ok := strings.CutPrefix(p.rest, prefix)
	p.rest = strings.TrimLeft(rest, spaces)
	return ok
}

func (p *queryParser) operation(op Operator) *Query {
	if op == Not {
		return p.operand()
	}
	q := p.operation(op + 1)
	for !p.failed {
		parts := operatorText[op].FindStringSubmatch(p.rest)
		if parts == nil {
			break
		}
		p.skip(parts[0])
		distance, err := strconv.Atoi(parts[len(parts)-1])
		if err != nil {
			distance = 1
		}
		p.tooFar = p.tooFar || distance > maxDistance
		q = Combine(op, distance, q, p.operation(op+1))
	}
	return q
}

func (p *queryParser) operand() (q *Query) {
	switch p.nesting++; {
	case p.nesting > maxDepth:
		p.failed = true
	case p.skip("!"):
		q = Negate(p.operand())
	case p.skip("("):
		q = p.operation(Or)
		p.failed = p.failed || !p.skip(")")
	default:
		lexeme, rest, ok := cutLexeme(p.rest, ":!&|()<")
		suffix := termSuffix.FindString(rest)
		q, p.rest, p.failed = &Query{Lexeme: lexeme, Prefix: strings.Contains(suffix, "*")}, rest, !ok
		for weight, letter := range weightLetters {
			if strings.ContainsRune(strings.ToUpper(suffix), letter) {
				q.Weights |= 1 << weight
			}
		}
		p.skip(suffix)
	}
	if !p.failed {
		p.nesting--
	}
	return q
}
