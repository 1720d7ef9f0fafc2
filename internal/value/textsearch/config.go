package textsearch

import (
	"regexp"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Config is a way to turn words into lexemes.
type Config uint8

// Simple only folds case. English also drops stop words and takes stems.
const (
	Simple Config = iota
	English
)

// ConfigNamed returns the configuration simple or english.
func ConfigNamed(name string) (Config, error) {
	switch strings.TrimPrefix(strings.ToLower(name), "pg_catalog.") {
	case "simple":
		return Simple, nil
	case "english":
		return English, nil
	}
	return 0, pgerr.New(pgerr.UndefinedObject, `text search configuration "%s" does not exist`, name)
}

const (
	letter       = `[\pL\pM]`
	alphanumeric = `[\d\pL\pM]`
	wordPart     = `\d*` + letter + alphanumeric + `*`
	host         = `[a-z0-9]+(?:[-_.][a-z0-9]+)*\.[a-z]{2,}\b`
	pathPart     = `[a-z0-9_][-\w]*`
	maxWordBytes = 2046
	// workPerByte is about the memory that a text of short words takes while it is split.
	workPerByte = 60
)

// token captures an address's host and path, and a hyphenated word. Markup, protocols and entities are captured to be dropped.
var token = regexp.MustCompile(`(</?[a-z][^<>]*>|[a-z]+://|&#?\w+;)|[a-z0-9][-\w.]*@` + host +
	`|(` + host + `(?::\d+)?)(/[!#-;=?-\[\]_a-z~]+)?|\d+(?:\.\d+){2,}|[-+]?\d+(?:\.\d+)?e[-+]?\d+|[-+]?\d+\.\d+|[-+]\d+` +
	`|(?:\d*[a-z][a-z0-9]*(?:[./]` + pathPart + `)+|\d*/` + pathPart + `(?:[./]` + pathPart + `)*)` +
	`|(` + wordPart + `(?:-` + wordPart + `)+)|` + alphanumeric + `+`)

// lexemes returns one lexeme for each position, which is empty for a stop word.
func (c Config) lexemes(text string) (lexemes []string) {
	memory.Expect(workPerByte * len(text))
	for _, parts := range token.FindAllStringSubmatch(strings.ToLower(text), -1) {
		words := parts[:1]
		switch {
		case parts[1] != "" || len(parts[0]) > maxWordBytes:
			continue
		case parts[3] != "":
			words = []string{parts[0], parts[2], parts[3]}
		case parts[4] != "":
			words = append([]string{parts[0]}, strings.Split(parts[0], "-")...)
		}
		for _, word := range words {
			lexemes = append(lexemes, c.normalize(word))
		}
	}
	return lexemes
}

// stopWords is the list that goes with the Snowball stemmer for English.
var stopWords = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`a about above after again against all am an and any are as at be because been before being below
		between both but by can did do does doing don down during each few for from further had has have having he her here hers herself him
		himself his how i if in into is it its itself just me more most my myself no nor not now of off on once only or other our ours
		ourselves out over own s same she should so some such t than that the their theirs them themselves then there these they this those
		through to too under until up very was we were what when where which while who whom why will with you your yours yourself yourselves`) {
		set[word] = true
	}
	return set
}()

func (c Config) normalize(word string) string {
	switch {
	case c == Simple || strings.ContainsAny(word, "0123456789./@"):
		return word
	case stopWords[word]:
		return ""
	}
	stemmer := snowballstem.NewEnv(word)
	english.Stem(stemmer)
	return stemmer.Current()
}

// Document is to_tsvector. It leaves a position free after each text that has a lexeme, so that no phrase spans two.
func (c Config) Document(texts ...string) Document {
	var entries []Entry
	position := 0
	for _, text := range texts {
		before := len(entries)
		for _, lexeme := range c.lexemes(text) {
			if position++; lexeme != "" {
				entries = append(memory.Grow(entries, 1), Entry{lexeme, []Position{{At: min(position, maxPosition)}}})
			}
		}
		if len(entries) > before {
			position++
		}
	}
	return NewDocument(entries)
}

// Words is plainto_tsquery for And, and phraseto_tsquery for Phrase.
func (c Config) Words(text string, op Operator) (*Query, error) {
	return checkedQuery(c.joined(Query{Lexeme: text}, op))
}

func (c Config) joined(term Query, op Operator) (q *Query) {
	distance := 0
	for _, lexeme := range c.lexemes(term.Lexeme) {
		if distance++; lexeme != "" {
			q, distance = Combine(op, distance, q, &Query{Lexeme: lexeme, Prefix: term.Prefix, Weights: term.Weights}), 0
		}
	}
	return q
}

// Query is to_tsquery.
func (c Config) Query(text string) (*Query, error) {
	q, err := ParseQuery(text)
	if err != nil || q == nil {
		return nil, err
	}
	q, _, _ = c.normalized(q)
	return checkedQuery(q)
}

// normalized also returns the distances that were lost with stop words at the query's start and end.
func (c Config) normalized(q *Query) (_ *Query, before, after int) {
	if q.Op == Term {
		return c.joined(*q, Phrase), 0, 0
	}
	left, leftBefore, leftAfter := c.normalized(q.Left)
	if q.Op == Not {
		return Negate(left), leftBefore, leftAfter
	}
	right, rightBefore, rightAfter := c.normalized(q.Right)
	switch {
	case q.Op != Phrase && left == nil:
		return right, rightBefore, rightAfter
	case q.Op != Phrase && right == nil:
		return left, leftBefore, leftAfter
	case q.Op != Phrase:
		return Combine(q.Op, 0, left, right), 0, 0
	case left == nil && right == nil:
		return nil, leftBefore + q.Distance + rightBefore, leftBefore + q.Distance + rightBefore
	case left == nil:
		return right, leftBefore + q.Distance + rightBefore, rightAfter
	case right == nil:
		return left, leftBefore, leftAfter + q.Distance + rightAfter
	}
	return Combine(Phrase, q.Distance+leftAfter+rightBefore, left, right), leftBefore, rightAfter
}
