package memory

// Force takes bytes at once, even past the limit. It is for a little that is held already and cannot be done without:
// counting it makes caches shrink, and others spill.
func (b *Budget) Force(bytes int64) {
	if !b.TryReserve(bytes) {
		b.pool.take(b, bytes)
	}
}

// Force is Resize by [Budget.Force].
func (r *Reservation) Force(bytes int64) {
	if bytes > r.bytes {
		r.budget.Force(bytes - r.bytes)
	} else if bytes < r.bytes {
		r.budget.Release(r.bytes - bytes)
	}
	r.bytes = bytes
}
