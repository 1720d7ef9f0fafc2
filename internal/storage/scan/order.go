package scan

// What a filter costs for a row, in the units of expr.Cost, where it need not be evaluated.
const (
	rangeCost   = 1
	codeSetCost = 3
)

// An optional filter that passes more than 7 rows in 8 costs more than it saves. It then rests, and is tried again
// later, since what it rejects may lie together.
const (
	trialRows   = 16 << 10
	restWindows = 32
)

// record is how a filter has done lately.
type record struct {
	// cost is for a row of the last page.
	cost           int
	tested, passed int
	resting        int
}

func (f *filter) note(tested, passed int) {
	if f.tested, f.passed = f.tested+tested, f.passed+passed; f.tested < trialRows {
		return
	}
	if f.optional && f.passed > f.tested-f.tested/8 {
		f.resting = restWindows
	}
	f.tested, f.passed = f.tested/2, f.passed/2
}

// price returns the cost of rejecting a row.
func (f *filter) price() float64 {
	return float64(f.cost) * float64(f.tested+2) / float64(f.tested-f.passed+1)
}

// reorder moves filters that reject rows cheaply to the front. One that could fail never passes one that was planned
// ahead of it, which may be there to guard it.
func (r *reader) reorder() {
	const margin = 0.8 // keeps filters of about equal worth from changing places all the time
	for i := len(r.filters) - 1; i > 0; i-- {
		ahead, f := r.filters[i-1], r.filters[i]
		if f.price() < margin*ahead.price() && (!f.guarded || ahead.optional || f.parts[0] < ahead.parts[0]) {
			r.filters[i-1], r.filters[i] = f, ahead
		}
	}
}
