package vector

import "github.com/winnowdb/winnow/internal/value/types"

// Wide returns an entry of a numeric vector, or of one of integers, if it fits. The entry must not be NULL.
func (v *Vector) Wide(i int) (types.Wide, bool) {
	if v.Kind == types.Int {
		return types.WideOf(v.Ints[i], v.Scale), true
	}
	return types.ParseWide(v.Bytes(i))
}

// AppendWide adds a numeric. The vector stays scaled while its values allow.
func (v *Vector) AppendWide(w types.Wide) {
	if v.Kind != types.Bytes || len(v.Spans) == 0 || v.HasNulls() {
		if unscaled, ok := w.Scaled(); ok && v.tryScale(w.Scale) {
			v.AppendInt(unscaled)
			return
		}
		v.Widen()
	}
	v.AppendBuilt(w.Append(v.Data))
}
