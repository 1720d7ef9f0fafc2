package jsonpath

import (
	"strconv"

	"github.com/winnowdb/winnow/internal/value/jsonb"
)

// String returns the path as PostgreSQL prints it, but for brackets that it leaves out where they change the meaning.
func (p *Path) String() string {
	var dst []byte
	if p.Strict {
		dst = append(dst, "strict "...)
	}
	return string(p.Root.appendChain(dst, true))
}

// appendChain puts an operation in brackets on request, and wherever a step follows it.
func (n *Node) appendChain(dst []byte, bracketed bool) []byte {
	isOperation := n.Op.precedence() < primary || n.Op == LikeRegex
	if bracketed && isOperation || n.Next != nil && (isOperation || n.Op.IsPredicate() || n.Value.Kind() == jsonb.Number) {
		dst = append(n.appendOwn(append(dst, '(')), ')')
	} else {
		dst = n.appendOwn(dst)
	}
	for step := n.Next; step != nil; step = step.Next {
		dst = step.appendOwn(dst)
	}
	return dst
}

func (n *Node) appendOperand(dst []byte, operand *Node) []byte {
	return operand.appendChain(dst, operand.Op.precedence() <= n.Op.precedence())
}

func (n *Node) appendWithin(dst []byte, before, after string) []byte {
	if dst = append(dst, before...); n.Left != nil {
		dst = n.Left.appendChain(dst, false)
	}
	return append(dst, after...)
}

func (n *Node) appendOwn(dst []byte) []byte {
	switch n.Op {
	case Literal:
		return n.Value.AppendText(dst)
	case Variable:
		return jsonb.AppendQuoted(append(dst, '$'), []byte(n.Name))
	case Member:
		return jsonb.AppendQuoted(append(dst, '.'), []byte(n.Name))
	case Not:
		return n.appendWithin(dst, "!(", ")")
	case IsUnknown:
		return n.appendWithin(dst, "(", ") is unknown")
	case Exists:
		return n.appendWithin(dst, "exists (", ")")
	case Filter:
		return n.appendWithin(dst, "?(", ")")
	case LikeRegex:
		if dst = jsonb.AppendQuoted(append(n.appendOperand(dst, n.Left), " like_regex "...), []byte(n.Name)); n.Flags != "" {
			dst = jsonb.AppendQuoted(append(dst, " flag "...), []byte(n.Flags))
		}
		return dst
	case Plus, Minus:
		return n.appendOperand(append(dst, n.Op.String()...), n.Left)
	case Descendants:
		return n.appendLevels(append(dst, ".**"...))
	case Elements:
		for i, s := range n.Subscripts {
			if dst = s.From.appendChain(append(dst, "[,"[min(i, 1)]), false); s.To != nil {
				dst = s.To.appendChain(append(dst, " to "...), false)
			}
		}
		return append(dst, ']')
	}
	switch {
	case n.Op >= Type:
		return n.appendWithin(dst, "."+n.Op.String()+"(", ")")
	case n.Right != nil:
		return n.appendOperand(append(n.appendOperand(dst, n.Left), " "+n.Op.String()+" "...), n.Right)
	}
	return append(dst, n.Op.String()...)
}

func (n *Node) appendLevels(dst []byte) []byte {
	level := func(level int) string {
		if level == LastLevel {
			return Last.String()
		}
		return strconv.Itoa(level)
	}
	switch {
	case n.From == 0 && n.To == LastLevel:
		return dst
	case n.From == n.To:
		return append(dst, "{"+level(n.From)+"}"...)
	}
	return append(dst, "{"+level(n.From)+" to "+level(n.To)+"}"...)
}
