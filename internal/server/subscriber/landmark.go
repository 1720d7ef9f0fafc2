package subscriber

import (
	"errors"
	"time"

	"github.com/jackc/pglogrepl"
)

// A slot that is behind our position is usual after the publisher restarts. It is also all that shows of a publisher
// that was restored with its slots, or failed over and lost commits, once its log has passed that position again.
// So the stream then starts earlier, and must bring the last transaction that was applied, and no other before the position.

// errOtherHistory says that it has not.
var errOtherHistory = errors.New("the publisher's log is not the one that has been applied here")

// landmark identifies a transaction that has changes. The zero value is none.
type landmark struct {
	commit pglogrepl.LSN
	// clock is the low bits of its time of commit, in microseconds.
	clock int64
}

// A landmark is stored in 63 bits: how far it lies before the position, and its clock.
const (
	clockBits   = 21
	clockMask   = 1<<clockBits - 1
	maxDistance = 1<<(63-clockBits) - 1
)

func landmarkOf(commit pglogrepl.LSN, at time.Time) landmark {
	return landmark{commit, at.UnixMicro() & clockMask}
}

func (l landmark) pack(position pglogrepl.LSN) int64 {
	if l.commit == 0 || position-l.commit > maxDistance {
		return 0
	}
	return int64(position-l.commit)<<clockBits | l.clock
}

func unpackLandmark(packed int64, position pglogrepl.LSN) landmark {
	if packed == 0 {
		return landmark{}
	}
	return landmark{position - pglogrepl.LSN(packed>>clockBits), packed & clockMask}
}

// after returns the landmark once some transactions have been applied. Whether an empty one is sent is a matter of chance.
func (l landmark) after(batch []*transaction) landmark {
	for _, t := range batch {
		if t.size() > 0 {
			l = t.landmark
		}
	}
	return l
}

// retrace checks the stretch of the stream that has been applied before.
type retrace struct {
	from, until pglogrepl.LSN
	// awaited is none once it has come, or if the slot has passed it.
	awaited landmark
}

func newRetrace(confirmed, position pglogrepl.LSN, last landmark) retrace {
	switch {
	case last == landmark{} || confirmed >= position:
		return retrace{from: position, until: position}
	case confirmed > last.commit:
		return retrace{from: confirmed, until: position}
	}
	return retrace{from: last.commit, until: position, awaited: last}
}

// meet takes a transaction that committed before until.
func (r *retrace) meet(t *transaction) error {
	switch {
	case t.size() == 0:
	case t.landmark == r.awaited:
		r.awaited = landmark{}
	default:
		return errOtherHistory
	}
	return nil
}

// finish is called once the stream has reached until.
func (r *retrace) finish() error {
	if r.awaited != (landmark{}) {
		return errOtherHistory
	}
	r.from = r.until
	return nil
}
