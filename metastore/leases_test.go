package metastore

import (
	"os"
	"slices"
	"testing"
)

// The fixture is of version 3, which had no leases.
func TestLeasesOutliveAnUpgradeAndPassOverDamage(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("../tests/fixtures/objects-2")))
	s := open(t, dir, "")
	leases := []Lease{{1, "tables/1", 0, 1000}, {1, "tables/1/2.parquet", 300, 0}, {1, "tables/1/3.parquet", 400, 900}}
	check(t, s.SaveLeases(leases, nil))
	check(t, s.SaveLeases(nil, leases[2:]))
	_, err := s.writer.Exec(`UPDATE leases SET bytes = 999 WHERE bytes = 300`)
	check(t, err)
	check(t, s.Close())

	s = open(t, dir, "")
	got, err := s.Leases(t.Context())
	if check(t, err); !slices.Equal(got, leases[:1]) {
		t.Errorf("got %v", got)
	}
	check(t, s.Close())
}
