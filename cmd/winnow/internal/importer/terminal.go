package importer

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// terminal shows notes, and implements ingest.Progress as a bar below them.
type terminal struct {
	out           io.Writer
	showsProgress bool
	bar           *progressbar.ProgressBar
}

func (t *terminal) note(note string) {
	if t.bar != nil {
		_ = t.bar.Clear() // it is drawn again at the next step
	}
	fmt.Fprintf(t.out, "note: %s\n", note)
}

func (t *terminal) Start(task string, total int64) {
	if t.showsProgress {
		t.bar = progressbar.NewOptions64(max(1, total), progressbar.OptionSetDescription(task), progressbar.OptionSetWriter(t.out),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
}

func (t *terminal) Advance(by int64) {
	if t.bar != nil {
		_ = t.bar.Add64(by) // a terminal that cannot be drawn on is no reason to stop
	}
}

func (t *terminal) End() {
	if t.bar != nil {
		_, t.bar = t.bar.Close(), nil
	}
}
