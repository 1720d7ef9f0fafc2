package jsonpath

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/regex"
)

// The limits of a path: its length, and how many operations and brackets may lie within each other.
const (
	MaxBytes  = 1 << 20
	MaxHeight = 2000
)

var (
	errTooLong = pgerr.New(pgerr.ProgramLimitExceeded, "jsonpath is longer than %d bytes", MaxBytes)
	errTooDeep = pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded").
			WithDetail("A jsonpath may be nested at most %d levels deep.", MaxHeight)
)

// Parse reads a path from UTF-8 text.
func Parse(text string) (*Path, error) {
	if len(text) > MaxBytes {
		return nil, errTooLong
	}
	p := parser{scanner: scanner{rest: text}}
	if p.advance(); p.err == nil && p.token.kind == endToken {
		return nil, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type jsonpath: "%s"`, text)
	}
	path := &Path{Strict: p.accept("strict")}
	if !path.Strict {
		p.accept("lax")
	}
	if path.Root = p.operation(disjunction); p.token.kind != endToken {
		p.unexpected()
	}
	if p.report(p.misplaced); p.err != nil {
		return nil, p.err
	}
	return path, nil
}

// Normalize returns the text in which a path is held.
func Normalize(text string) (string, error) {
	path, err := Parse(text)
	if err != nil {
		return "", err
	}
	if text = path.String(); len(text) > MaxBytes {
		return "", errTooLong
	}
	return text, nil
}

type parser struct {
	scanner
	// depth counts the calls of operand, and filters and subscripts those that are open.
	depth, filters, subscripts int
	// numberBytes sums the lengths of numbers, which exponents make far longer than their text.
	numberBytes int
	// misplaced is for @ or last where it means nothing. An error of syntax comes before it.
	misplaced error
}

func (p *parser) unexpected() { p.fail("syntax error", p.token.written) }

// at reports whether the token is a symbol or a keyword.
func (p *parser) at(text string) bool {
	if isWord := text[0] >= 'a' && text[0] <= 'z'; isWord {
		return p.token.kind == wordToken && len(p.token.text) == len(text) && strings.EqualFold(p.token.text, text)
	}
	return p.token.kind == symbolToken && p.token.text == text
}

func (p *parser) accept(text string) bool {
	found := p.at(text)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected()
	}
}

// text takes a token of some kind.
func (p *parser) text(kind tokenKind) string {
	text := p.token.text
	if p.token.kind != kind {
		p.unexpected()
	}
	p.advance()
	return text
}

// holding notes that n lies some levels above another node.
func (p *parser) holding(n, inner *Node, levels int) {
	if inner != nil {
		n.height = max(n.height, inner.height+levels)
	}
	if n.height > MaxHeight {
		p.report(errTooDeep)
	}
}

func (p *parser) node(op Op, left, right *Node) *Node {
	n := &Node{Op: op, Left: left, Right: right}
	p.holding(n, left, 1)
	p.holding(n, right, 1)
	return n
}

// checked refuses a predicate where a value must stand, and the other way round.
func (p *parser) checked(n *Node, wantsPredicate bool) *Node {
	if (n.Op.IsPredicate() && n.Next == nil) != wantsPredicate {
		p.unexpected()
	}
	return n
}

func (p *parser) value() *Node { return p.checked(p.operation(sum), false) }

func (p *parser) bracketedPredicate() *Node {
	p.expect("(")
	n := p.checked(p.operation(disjunction), true)
	p.expect(")")
	return n
}

func (p *parser) infix() (op Op, precedence int) {
	switch {
	case p.at("like_regex"):
		return LikeRegex, comparison
	case p.at("starts"):
		return StartsWith, comparison
	}
	for op := Or; op <= Modulo && p.token.kind == symbolToken; op++ {
		if p.token.text == op.String() {
			return op, op.precedence()
		}
	}
	return Literal, -1
}

// operation reads operators that bind at least so tightly.
func (p *parser) operation(loosest int) *Node {
	left := p.operand()
	for op, precedence := p.infix(); precedence >= loosest; op, precedence = p.infix() {
		p.checked(left, precedence < comparison)
		switch p.advance(); op {
		case LikeRegex:
			left = p.likeRegex(left)
		case StartsWith:
			if p.expect("with"); p.token.kind == variableToken {
				left = p.node(op, left, &Node{Op: Variable, Name: p.text(variableToken)})
			} else {
				left = p.node(op, left, p.stringLiteral())
			}
		default:
			left = p.node(op, left, p.checked(p.operation(precedence+1), precedence < comparison))
		}
	}
	return left
}

func (p *parser) stringLiteral() *Node {
	return &Node{Value: jsonb.AppendString(nil, p.text(stringToken))}
}

func (p *parser) likeRegex(subject *Node) *Node {
	const known = "ismxq"
	n := p.node(LikeRegex, subject, nil)
	if n.Name = p.text(stringToken); p.accept("flag") {
		given := p.text(stringToken)
		if flag, size := utf8.DecodeRuneInString(strings.TrimLeft(given, known)); size > 0 {
			p.report(pgerr.New(pgerr.SyntaxError, "invalid input syntax for type jsonpath").
				WithDetail(`Unrecognized flag character "%c" in LIKE_REGEX predicate.`, flag))
		}
		for _, flag := range known {
			if strings.ContainsRune(given, flag) {
				n.Flags += string(flag)
			}
		}
	}
	if _, err := n.Regex(); err != nil {
		p.report(err)
	}
	return n
}

// Regex compiles the pattern of LikeRegex.
func (n *Node) Regex() (*regex.Regex, error) {
	has := func(flag string) bool { return strings.Contains(n.Flags, flag) }
	var flags string
	switch {
	case has("q"):
		flags = "q"
	case has("x"):
		return nil, pgerr.New(pgerr.FeatureNotSupported, `XQuery "x" flag (expanded regular expressions) is not implemented`)
	case has("m") && has("s"):
		flags = "w"
	case has("m"):
		flags = "n"
	case !has("s"):
		flags = "p"
	}
	if has("i") {
		flags += "i"
	}
	return regex.Compile(n.Name, flags, false)
}

func (p *parser) operand() *Node {
	defer func() { p.depth-- }()
	// A level may be printed as a sign and a bracket.
	if p.depth++; p.depth > 2*MaxHeight+2 {
		p.report(errTooDeep)
	}
	switch {
	case p.accept("+"):
		return p.signed(Plus)
	case p.accept("-"):
		return p.signed(Minus)
	case p.accept("!"):
		if p.at("exists") {
			return p.node(Not, p.operand(), nil)
		}
		return p.node(Not, p.bracketedPredicate(), nil)
	case p.accept("exists"):
		p.expect("(")
		n := p.node(Exists, p.value(), nil)
		p.expect(")")
		return n
	case !p.accept("("):
		return p.steps(p.primary())
	}
	n := p.operation(disjunction)
	if p.expect(")"); !p.at("is") {
		return p.steps(n)
	}
	p.checked(n, true)
	p.advance()
	p.expect("unknown")
	return p.node(IsUnknown, n, nil)
}

// signed makes a sign part of the number after it.
func (p *parser) signed(op Op) *Node {
	n := p.checked(p.operand(), false)
	if n.Value.Kind() != jsonb.Number || n.Next != nil {
		return p.node(op, n, nil)
	}
	if op == Minus {
		n.Value, _ = jsonb.Parse([]byte(strings.TrimPrefix("-"+n.Value.String(), "--"))) // it is as long as before
	}
	return n
}

func (p *parser) primary() *Node {
	n := &Node{}
	switch t := p.token; {
	case t.kind == stringToken:
		return p.stringLiteral()
	case t.kind == variableToken:
		n.Op, n.Name = Variable, t.text
	case t.kind == integerToken, t.kind == decimalToken:
		var err error
		if n.Value, err = numberOf(t); err != nil {
			p.report(err)
		}
		if p.numberBytes += len(n.Value); p.numberBytes > 2*MaxBytes {
			p.report(errTooLong)
		}
	case t.kind == wordToken && (t.text == "null" || t.text == "true" || t.text == "false"):
		n.Value, _ = jsonb.Parse([]byte(t.text))
	case p.at("$"):
		n.Op = Root
	case p.at("@"):
		if n.Op = Current; p.filters == 0 && p.misplaced == nil {
			p.misplaced = pgerr.New(pgerr.SyntaxError, "@ is not allowed in root expressions")
		}
	case p.at("last"):
		if n.Op = Last; p.subscripts == 0 && p.misplaced == nil {
			p.misplaced = pgerr.New(pgerr.SyntaxError, "LAST is allowed only in array subscripts")
		}
	default:
		p.unexpected()
	}
	p.advance()
	return n
}

// steps adds to a chain those that come next.
func (p *parser) steps(head *Node) *Node {
	last := head
	for {
		var step *Node
		switch {
		case p.accept("."):
			step = p.afterDot()
		case p.accept("["):
			step = p.elements()
		case p.accept("?"):
			p.filters++
			step = p.node(Filter, p.bracketedPredicate(), nil)
			p.filters--
		default:
			return head
		}
		for last.Next != nil {
			last = last.Next
		}
		last.Next = step
		p.holding(head, step, 0)
	}
}

func (p *parser) afterDot() *Node {
	switch {
	case p.accept("*"):
		return &Node{Op: EachMember}
	case p.accept("**"):
		n := &Node{Op: Descendants, To: LastLevel}
		if p.accept("{") {
			n.From = p.level()
			if n.To = n.From; p.accept("to") {
				n.To = p.level()
			}
			p.expect("}")
		}
		return n
	case p.token.kind == stringToken:
		return &Node{Op: Member, Name: p.text(stringToken)}
	}
	method := Type
	for method <= Datetime && !p.at(method.String()) {
		method++
	}
	if name := p.text(wordToken); method > Datetime || !p.accept("(") {
		return &Node{Op: Member, Name: name}
	}
	n := &Node{Op: method}
	if method == Datetime && p.token.kind == stringToken {
		n.Left = p.stringLiteral()
	}
	p.expect(")")
	return n
}

func (p *parser) level() int {
	if p.accept("last") {
		return LastLevel
	}
	text := p.text(integerToken)
	level, err := strconv.ParseInt(text, 0, 32)
	if err != nil {
		p.report(pgerr.New(pgerr.NumericValueOutOfRange, `value "%s" is out of range for type integer`, text))
	}
	return int(level)
}

func (p *parser) elements() *Node {
	if p.accept("*") {
		p.expect("]")
		return &Node{Op: EachElement}
	}
	n := &Node{Op: Elements}
	p.subscripts++
	for more := true; more; more = p.accept(",") {
		s := Subscript{From: p.value()}
		if p.accept("to") {
			s.To = p.value()
		}
		p.holding(n, s.From, 1)
		p.holding(n, s.To, 1)
		n.Subscripts = append(n.Subscripts, s)
	}
	p.subscripts--
	p.expect("]")
	return n
}
