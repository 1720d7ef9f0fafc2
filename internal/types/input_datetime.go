package types

import "github.com/winnowdb/winnow/internal/pgerr"

func parseDateTime(env *Env, t Type, text string) (int64, error) {
	if date, ok := ParseISODate([]byte(text)); ok && t.OID == DateOID {
		return date, nil
	}
	if ts, ok := ParseISOTimestamp(env, t, []byte(text)); ok && t.OID != DateOID && t.OID != TimeOID {
		return ts, nil
	}
	return 0, pgerr.Unsupported("this spelling of a %s", t)
}

func parseInterval(*Env, Type, string) (Period, error) {
	return Period{}, pgerr.Unsupported("interval input")
}
