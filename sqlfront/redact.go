package sqlfront

import (
	"regexp"
)

// passwordClause matches the word PASSWORD if a string or a comment may come next. It reads text and not tokens,
// so that it also serves for a statement that does not parse, or that has been cut short.
var passwordClause = regexp.MustCompile(`(?i)(?:^|[^a-z0-9_])(password)(?:\s*(?:[en]?'|u&'|\$\D|--|/\*))`)

// roleStatement matches text that may hold a statement about a role, in which a mistyped password can take any form.
var roleStatement = regexp.MustCompile(`(?is)\b(?:create|alter)\s+(?:role|user|group)\b.*?\b(password)\b\s*[^\s;]`)

// Redact returns SQL that is safe to log or to show to others: all that follows the keyword of a password is cut off.
// What it leaves as it is has no password in it, and nor has an error that quotes it.
func Redact(sql string) string {
	end := len(sql)
	for _, pattern := range []*regexp.Regexp{passwordClause, roleStatement} {
		if found := pattern.FindStringSubmatchIndex(sql[:end]); found != nil {
			end = found[3]
		}
	}
	if end == len(sql) {
		return sql
	}
	return sql[:end] + " <redacted>"
}
