package sqlfront

import (
	"regexp"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

const (
	// maxTokens keeps parsing, which cannot be canceled, to seconds.
	maxTokens = 5_000_000
	// bytesPerToken is about what a token's share of the tree and the plan takes, measured on long lists of values.
	bytesPerToken = 300
	// textCopies counts the copies of a long literal that exist while it passes through the parser.
	textCopies = 6
)

// Footprint returns about how much memory it takes to parse and bind SQL. It refuses SQL with too many tokens.
func Footprint(sql string) (int64, error) {
	tokens := countTokens(sql)
	if tokens > maxTokens {
		return 0, pgerr.New(pgerr.ProgramLimitExceeded, "statement has more than %d tokens", maxTokens).WithHint("Load many rows with COPY.")
	}
	return int64(tokens)*bytesPerToken + int64(len(sql))*textCopies, nil
}

var (
	dollarTag = regexp.MustCompile(`^\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
	// continuation joins two strings into one. Unlike PostgreSQL's own scanner, the parser's allows no comment in it.
	continuation = regexp.MustCompile(`^[ \t\f]*[\n\r][ \t\f\n\r]*'`)
)

// countTokens counts each sign of an operator as a token. The parser's own scanner would not do:
// it allocates for each token, and so is part of what has to be foreseen.
func countTokens(sql string) (tokens int) {
	for ; sql != ""; tokens++ {
		switch c := sql[0]; {
		case c <= ' ':
			sql, tokens = sql[1:], tokens-1
		case c == '\'' || c == '"':
			_, sql, _ = strings.Cut(sql[1:], sql[:1])
		case strings.HasPrefix(sql, "e'"), strings.HasPrefix(sql, "E'"):
			sql = afterEscapedString(sql[2:])
		case strings.HasPrefix(sql, "--"):
			sql = skip(sql, func(c byte) bool { return c != '\n' && c != '\r' })
		case strings.HasPrefix(sql, "/*"):
			sql = afterComment(sql[2:])
		case c == '$' && dollarTag.MatchString(sql):
			tag := dollarTag.FindString(sql)
			_, sql, _ = strings.Cut(sql[len(tag):], tag)
		case isDigit(c):
			sql = skip(sql, isDigit)
		case startsName(c):
			sql = skip(sql, func(c byte) bool { return startsName(c) || isDigit(c) || c == '$' })
		default:
			sql = sql[1:]
		}
	}
	return tokens
}

func isDigit(c byte) bool    { return c >= '0' && c <= '9' }
func startsName(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

func skip(text string, while func(byte) bool) string {
	for text != "" && while(text[0]) {
		text = text[1:]
	}
	return text
}

func afterEscapedString(text string) string {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\', strings.HasPrefix(text[i:], "''"):
			i++
		case text[i] == '\'':
			gap := continuation.FindString(text[i+1:])
			if i += len(gap); gap == "" {
				return text[i+1:]
			}
		}
	}
	return ""
}

func afterComment(text string) string {
	for depth := 1; depth > 0 && text != ""; {
		switch {
		case strings.HasPrefix(text, "/*"):
			depth, text = depth+1, text[2:]
		case strings.HasPrefix(text, "*/"):
			depth, text = depth-1, text[2:]
		default:
			text = text[1:]
		}
	}
	return text
}
