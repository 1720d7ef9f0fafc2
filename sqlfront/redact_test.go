package sqlfront

import "testing"

func TestRedact(t *testing.T) {
	for sql, want := range map[string]string{
		"CREATE USER a PASSWORD 'x' LOGIN":                "CREATE USER a PASSWORD <redacted>",
		"select 1; alter/**/role a password\n--\nE'x'":    "select 1; alter/**/role a password <redacted>",
		`ALTER ROLE "a;" ENCRYPTED PASSWORD$q$x$q$`:       `ALTER ROLE "a;" ENCRYPTED PASSWORD <redacted>`,
		"ALTER ROLE a PASSWORD x":                         "ALTER ROLE a PASSWORD <redacted>",
		"CREATE USER a IDENTIFIED BY 'x'":                 "CREATE USER a IDENTIFIED BY <redacted>",
		"CREATE ROLE a; SELECT password FROM t WHERE 'y'": "CREATE ROLE a; SELECT password FROM t WHERE 'y'",
	} {
		if got := Redact(sql); got != want {
			t.Errorf("%q: got %q", sql, got)
		}
	}
}
