package memory

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestHugePagesTakeNoMemory(t *testing.T) {
	peakBytes := func() int64 {
		var usage unix.Rusage
		if err := unix.Getrusage(unix.RUSAGE_SELF, &usage); err != nil {
			t.Fatal(err)
		}
		return usage.Maxrss << 10
	}
	before := peakBytes()
	if UseHugePages(1 << 30); peakBytes()-before > 64<<20 {
		t.Errorf("the process grew by %d bytes", peakBytes()-before)
	}
}

func TestNothingIsMappedAheadInALimitedAddressSpace(t *testing.T) {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_AS, &limit)
	if err == nil {
		err = unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: min(limit.Cur, 1<<37), Max: limit.Max})
	}
	if err != nil {
		t.Fatal(err)
	}
	may := mayMapAhead()
	if err := unix.Setrlimit(unix.RLIMIT_AS, &limit); err != nil || may {
		t.Errorf("got %v, %v", may, err)
	}
}
