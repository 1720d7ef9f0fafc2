package types

import "time"

// Env is what the text form of a value may depend on.
// The zero Env, and a nil one, stand for UTC and PostgreSQL's default settings.
type Env struct {
	// Location is the session's time zone, from LoadZone.
	Location *time.Location
	// Now is when the transaction began.
	Now time.Time
	// DateFormat and DateOrder are the halves of DateStyle.
	DateFormat    DateFormat
	DateOrder     DateOrder
	IntervalStyle IntervalStyle
	// RoundFloats is set when extra_float_digits is 0 or less, and ExtraFloatDigits is then its value.
	RoundFloats      bool
	ExtraFloatDigits int
	// EscapeBytea is set when bytea_output is escape.
	EscapeBytea bool
	// QuoteAll is the setting quote_all_identifiers.
	QuoteAll bool
	// LabelsByRank spells the value of an enum so that it outlasts a renaming of its label.
	LabelsByRank bool
	// Names serves regclass, regnamespace, regrole and regproc. Without it they read and print as numbers.
	Names Names
}

// DateFormat says how dates and timestamps are printed.
type DateFormat uint8

// The formats of DateStyle.
const (
	ISODates DateFormat = iota
	SQLDates
	PostgresDates
	GermanDates
)

// DateOrder says how to read a date such as 01/02/03.
type DateOrder uint8

// The orders of DateStyle.
const (
	MDY DateOrder = iota
	DMY
	YMD
)

// IntervalStyle is the setting of that name.
type IntervalStyle uint8

// The styles postgres, iso_8601, postgres_verbose and sql_standard.
const (
	PostgresIntervals IntervalStyle = iota
	ISOIntervals
	VerboseIntervals
	StandardIntervals
)

// Names translates between the objects of the catalog and their names. class is the OID of a reg* type.
type Names interface {
	// ObjectName returns the name as SQL would spell it, qualified only if it must be.
	ObjectName(class, object OID) (name string, ok bool)
	// ObjectByName resolves a name spelled as in SQL, or returns the error for a missing object.
	ObjectByName(class OID, name string) (OID, error)
}

var defaultEnv Env

func (e *Env) orDefault() *Env {
	if e == nil {
		return &defaultEnv
	}
	return e
}

// Zone returns the session's time zone.
func (e *Env) Zone() *time.Location {
	if e == nil || e.Location == nil {
		return time.UTC
	}
	return e.Location
}
