package usage

import (
	"slices"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Disuse says how long an index is known to have been of no use.
type Disuse struct {
	Index types.OID
	// Scans counts those of its table Since then, or since the server started if that is later.
	Scans int64
	Since time.Time
	// Always says that this is its whole life: it has been watched since it was made, and has never been used.
	Always bool
}

// disuse has an entry for each index of a table that is not a key.
type disuse []Disuse

func (d *disuse) observe(table *schema.Table, uses []plan.IndexUse, at time.Time, lastOldOID types.OID) {
	for _, index := range table.Indexes {
		i := slices.IndexFunc(*d, func(known Disuse) bool { return known.Index == index.OID })
		if i < 0 {
			// A transaction may see an older definition, which lacks the newer indexes.
			*d = slices.DeleteFunc(*d, func(known Disuse) bool { return known.Index < index.OID && !hasIndex(table, known.Index) })
			*d, i = append(*d, Disuse{Index: index.OID, Since: at, Always: index.OID > lastOldOID}), len(*d)
		}
		if slices.ContainsFunc(uses, func(use plan.IndexUse) bool { return use.Name == index.Name && use.Narrowed }) {
			(*d)[i] = Disuse{Index: index.OID, Since: at}
		} else {
			(*d)[i].Scans++
		}
	}
}

func (d disuse) restart() {
	for i := range d {
		d[i].Scans, d[i].Since = 0, time.Now()
	}
}

// resume leaves out the time for which the server was down. Scans are counted afresh, since those that could have used an index are forgotten.
func (d disuse) resume(down time.Duration) {
	for i := range d {
		d[i].Scans, d[i].Since = 0, d[i].Since.Add(down)
	}
}
