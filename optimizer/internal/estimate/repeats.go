package estimate

import "github.com/winnowdb/winnow/internal/storage/stats"

// countedKeyBits makes a table of keys that stays in the first cache level. Half full, it has their number within 3%.
const countedKeyBits = 12

// repeatsAmong counts some hashes. Unless the estimator is thorough, it looks at only a share of the keys when they are many,
// chosen by their hashes, so that it sees all the repeats of each (Gibbons, 2001).
func (e *Estimator) repeatsAmong(hashes []uint64) (seen stats.Repeats, exact bool) {
	if e.thorough || len(hashes) <= 1<<countedKeyBits/2 {
		return stats.NumberKeys(hashes).Repeats, true
	}
	const mask = 1<<countedKeyBits - 1
	for skipped := 0; ; skipped += 2 {
		var keys [mask + 1]uint64
		var counts [mask + 1]uint32
		found := 0
		for _, hash := range hashes {
			mixed := hash * 0x9e3779b97f4a7c15
			if mixed>>(64-skipped) != 0 || hash == stats.NullHash {
				continue
			}
			at := mixed >> 24 & mask
			for counts[at] != 0 && keys[at] != hash {
				at = (at + 1) & mask
			}
			if counts[at]++; counts[at] == 1 {
				if keys[at], found = hash, found+1; found > mask*3/4 {
					break
				}
			}
		}
		if found <= mask*3/4 {
			return stats.RepeatsOf(counts[:], float64(int(1)<<skipped)), skipped == 0
		}
	}
}
