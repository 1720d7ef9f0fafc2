package window

// chain computes frames that slide forward with three merges for each, however long they are.
//
// It takes runs of frames that all reach the pivot, which is where the first of them ends. A frame's own group gets the rows
// before the next frame's start, and then the group of that frame, so it holds all up to the pivot. A second group gets the
// rows after the previous frame's end, and then that frame's second group, so it holds all past the pivot. No row is ever
// taken away, so floats lose no precision.
type chain struct {
	// Group from[i] waits to be merged into group targets[i], in this order.
	targets, from []uint32
}

// minChainedRows is the length from which a frame costs less in a chain.
const minChainedRows = 12

func (c *chain) link(target, from int) {
	c.targets, c.from = append(c.targets, uint32(target)), append(c.from, uint32(from))
}

// cover makes group i the aggregate of frame i. It needs twice as many groups.
func (c *chain) cover(a *aggregator, frames []span) error {
	c.targets, c.from = c.targets[:0], c.from[:0]
	for first, last := 0, 0; first < len(frames); first = last + 1 {
		pivot := frames[first].to
		for last = first; last+1 < len(frames); last++ {
			if next := frames[last+1]; next.from > pivot || next.from < frames[last].from || next.to < frames[last].to {
				break
			}
		}
		for i := first; i < last; i++ {
			a.tree.cover(&a.feeder, uint32(i), 0, span{frames[i].from, frames[i+1].from})
		}
		a.tree.cover(&a.feeder, uint32(last), 0, span{frames[last].from, pivot})
		for i := last - 1; i >= first; i-- {
			c.link(i, i+1)
		}
		for i := first + 1; i <= last; i++ {
			a.tree.cover(&a.feeder, uint32(len(frames)+i), 0, span{frames[i-1].to, frames[i].to})
			if i > first+1 {
				c.link(len(frames)+i, len(frames)+i-1)
			}
			c.link(i, len(frames)+i)
		}
	}
	if a.flush(); a.err != nil {
		return a.err
	}
	if err := a.tree.mergeInto(a.accumulator); err != nil {
		return err
	}
	return a.accumulator.Merge(c.targets, a.accumulator, c.from)
}
