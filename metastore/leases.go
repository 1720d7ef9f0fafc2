package metastore

import (
	"context"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Lease is a file or a folder that readers outside the server have been given. migrations/00004_leases.sql has the fields.
// A backup and a repair leave leases out, as they do the files that only those hold.
type Lease struct {
	Table    types.OID
	Path     string
	Bytes    int64
	LastLoad int64
}

func leaseOf(r *row) Lease {
	path, _ := r.values[1].(string)
	return Lease{types.OID(r.integer(0)), path, r.integer(2), r.integer(3)}
}

// Leases returns those that are stored, but for any that are damaged.
func (s *Store) Leases(ctx context.Context) (leases []Lease, _ error) {
	err := leasesTable.scan(ctx, s.readers, "", nil, func(r *row) error {
		if r.sound(leasesTable) {
			leases = append(leases, leaseOf(r))
		}
		return nil
	})
	return leases, err
}

// SaveLeases durably stores some leases in place of any of the same paths, and removes others.
func (s *Store) SaveLeases(put, removed []Lease) error {
	return s.write(func(w *writer) {
		for _, l := range removed {
			w.remove(leasesTable, leasesTable.byKey, int64(l.Table), l.Path)
		}
		for _, l := range put {
			w.put(leasesTable, int64(l.Table), l.Path, l.Bytes, l.LastLoad)
		}
	})
}
