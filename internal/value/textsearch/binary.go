package textsearch

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// The binary forms are those of PostgreSQL's protocol. Each starts with a count, in four bytes, of its entries or nodes.

const (
	weightShift   = 14
	termNode      = 1
	operatorNode  = 2
	allWeightBits = 1<<len(weightLetters) - 1
)

// wireOperators has each operator at its number.
var wireOperators = []Operator{Term, Not, And, Or, Phrase}

// AppendBinary appends for each entry its lexeme, the number of its positions, and those with their weights on top.
func (d Document) AppendBinary(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(d)))
	for _, entry := range d {
		dst = binary.BigEndian.AppendUint16(append(append(dst, entry.Lexeme...), 0), uint16(len(entry.Positions)))
		for _, position := range entry.Positions {
			dst = binary.BigEndian.AppendUint16(dst, uint16(position.Weight<<weightShift|position.At))
		}
	}
	return dst
}

// AppendBinary appends each operator before its operands, of which the right one comes first.
func (q *Query) AppendBinary(dst []byte) []byte {
	start, count := len(dst), uint32(0)
	dst = append(dst, 0, 0, 0, 0)
	var visit func(*Query)
	visit = func(q *Query) {
		if q == nil {
			return
		}
		if count++; q.Op == Term {
			var prefix byte
			if q.Prefix {
				prefix = 1
			}
			dst = append(append(append(dst, termNode, byte(q.Weights), prefix), q.Lexeme...), 0)
		} else if dst = append(dst, operatorNode, byte(slices.Index(wireOperators, q.Op))); q.Op == Phrase {
			dst = binary.BigEndian.AppendUint16(dst, uint16(q.Distance))
		}
		visit(q.Right)
		visit(q.Left)
	}
	visit(q)
	binary.BigEndian.PutUint32(dst[start:], count)
	return dst
}

// binaryReader gives zeros once it has failed.
type binaryReader struct {
	rest   []byte
	failed bool
	// nodes is how many a query has yet to give.
	nodes int
}

func (r *binaryReader) require(condition bool) { r.failed = r.failed || !condition }

func (r *binaryReader) number(size int) (n int) {
	if r.require(len(r.rest) >= size); r.failed {
		return 0
	}
	for _, b := range r.rest[:size] {
		n = n<<8 | int(b)
	}
	r.rest = r.rest[size:]
	return n
}

func (r *binaryReader) lexeme() string {
	lexeme, rest, ended := bytes.Cut(r.rest, []byte{0})
	r.require(ended && len(lexeme) > 0 && utf8.Valid(lexeme))
	r.rest = rest
	return string(lexeme)
}

func (r *binaryReader) end(kind string) error {
	if r.failed || len(r.rest) > 0 || r.nodes != 0 {
		return pgerr.New(pgerr.InvalidBinaryRepresentation, "incorrect binary data format for type %s", kind)
	}
	return nil
}

// ParseBinaryDocument reads the binary form of a tsvector.
func ParseBinaryDocument(data []byte) (Document, error) {
	r := binaryReader{rest: data}
	var entries []Entry
	for count := r.number(4); count > 0 && !r.failed; count-- {
		entry := Entry{Lexeme: r.lexeme()}
		for positions, last := r.number(2), 0; positions > 0 && !r.failed; positions-- {
			word := r.number(2)
			position := Position{At: word & maxPosition, Weight: word >> weightShift}
			r.require(position.At > last)
			entry.Positions, last = append(entry.Positions, position), position.At
		}
		entries = append(entries, entry)
	}
	if err := r.end("tsvector"); err != nil {
		return nil, err
	}
	return NewDocument(entries), nil
}

// ParseBinaryQuery reads the binary form of a tsquery.
func ParseBinaryQuery(data []byte) (q *Query, _ error) {
	r := binaryReader{rest: data}
	if r.nodes = r.number(4); r.nodes > 0 {
		q = r.query(0)
	}
	return q, r.end("tsquery")
}

func (r *binaryReader) query(depth int) *Query {
	r.nodes--
	kind := r.number(1)
	if kind == termNode {
		term := &Query{Weights: r.number(1), Prefix: r.number(1) != 0, Lexeme: r.lexeme()}
		r.require(term.Weights <= allWeightBits)
		return term
	}
	number, distance := r.number(1), 0
	if r.require(kind == operatorNode && number > 0 && number < len(wireOperators) && depth < maxDepth); r.failed {
		return nil
	}
	switch wireOperators[number] {
	case Not:
		return Negate(r.query(depth + 1))
	case Phrase:
		distance = r.number(2)
		r.require(distance <= maxDistance)
	}
	right := r.query(depth + 1)
	return Combine(wireOperators[number], distance, r.query(depth+1), right)
}
