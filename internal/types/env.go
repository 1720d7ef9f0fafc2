package types

import "time"

// Env is what the text form of a value may depend on.
type Env struct {
	// Location is the session's time zone.
	Location *time.Location
	// Now is when the transaction began.
	Now time.Time
}
