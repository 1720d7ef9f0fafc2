package sqlfront

import "regexp"

// secretStarts match the text before what may be a password. They read text and not tokens, so that they also
// serve for a statement that does not parse, or that has been cut short.
var secretStarts = []*regexp.Regexp{
	// The keyword, before a string or a comment.
	regexp.MustCompile(`(?i)(\bpassword)\s*(?:[en]?'|u&'|\$\D|--|/\*)`),
	// In a statement about a role, either the keyword or the quotes may be mistyped.
	regexp.MustCompile(`(?i)(\b(?:create|alter)\s+(?:role|user|group)\b[^;]*?\bpassword)\b\s*[^\s;]`),
	regexp.MustCompile(`(?i)(\b(?:create|alter)\s+(?:role|user|group)\b[^;]*?)\s*'`),
	connectionStart,
}

// connectionStart matches the text before a subscription's connection string, though a keyword or the quotes are mistyped.
var connectionStart = regexp.MustCompile(`(?is)(\bsubscription\b.*?\bconnection\b|\b(?:create|alter)\s+subscription\b[^;]*?)\s*(?:[en]?'|u&'|\$\D|\w+://|\bpassword\s*=)`)

// Redact returns SQL that is safe to log or to show to others: it is cut off where a password may begin.
// An error that quotes SQL is safe if Redact leaves that SQL as it is.
func Redact(sql string) string {
	end := len(sql)
	for _, pattern := range secretStarts {
		if found := pattern.FindStringSubmatchIndex(sql[:end]); found != nil {
			end = found[3]
		}
	}
	if end == len(sql) {
		return sql
	}
	return sql[:end] + " <redacted>"
}
