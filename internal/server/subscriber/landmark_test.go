package subscriber

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"
)

func TestLandmarksAreStoredWholeOrNotAtAll(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		distance := 1 + pglogrepl.LSN(random.Uint64()>>(2+random.IntN(62)))
		last := landmarkOf(1+pglogrepl.LSN(random.Uint64()>>2), time.UnixMicro(random.Int64()>>8))
		position, want := last.commit+distance, last
		if distance > maxDistance {
			want = landmark{}
		}
		if got := unpackLandmark(last.pack(position), position); got != want {
			t.Fatalf("%+v at %s came back as %+v", last, position, got)
		}
	}
}

func TestRetraceTellsHistoriesApart(t *testing.T) {
	const position = 300
	at := time.UnixMicro(1e15)
	empty := func(commit pglogrepl.LSN) *transaction { return new(transaction).finish(commit, commit+48, at) }
	full := func(commit pglogrepl.LSN, at time.Time) *transaction {
		return (&transaction{filed: 1}).finish(commit, commit+48, at)
	}
	last := landmark{}.after([]*transaction{full(100, at), full(200, at), empty(250)})
	for name, c := range map[string]struct {
		confirmed, from pglogrepl.LSN
		sent            []*transaction
		same            bool
	}{
		"the same log":                  {50, 200, []*transaction{full(200, at), empty(250)}, true},
		"a slot just at the landmark":   {200, 200, []*transaction{full(200, at)}, true},
		"a slot past the landmark":      {248, 248, nil, true},
		"the landmark is lost":          {50, 200, nil, false},
		"another at its place":          {50, 200, []*transaction{full(200, at.Add(time.Millisecond))}, false},
		"one more after it":             {50, 200, []*transaction{full(200, at), full(250, at)}, false},
		"one more after the slot's end": {248, 248, []*transaction{full(250, at)}, false},
	} {
		r, same := newRetrace(c.confirmed, position, last), true
		if r.from != c.from {
			t.Errorf("%s: starts at %s", name, r.from)
		}
		for _, sent := range c.sent {
			same = same && r.meet(sent) == nil
		}
		if same = same && r.finish() == nil; same != c.same {
			t.Errorf("%s: taken for the same log: %t", name, same)
		}
	}
}
