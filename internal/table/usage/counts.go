package usage

import (
	"time"

	"github.com/winnowdb/winnow/columnstore"
)

// Changes counts rows by what was done to them.
type Changes struct{ Inserted, Updated, Deleted int64 }

// Add adds other to c.
func (c *Changes) Add(other Changes) {
	c.Inserted, c.Updated, c.Deleted = c.Inserted+other.Inserted, c.Updated+other.Updated, c.Deleted+other.Deleted
}

// Blocks counts those of 8 kB that were read from files, and that the cache spared reading.
type Blocks struct{ Read, Hit int64 }

func blocksOf(traffic columnstore.Traffic) Blocks {
	return Blocks{columnstore.Blocks(traffic.BytesRead), columnstore.Blocks(traffic.BytesCached)}
}

func (b *Blocks) add(other Blocks) { b.Read, b.Hit = b.Read+other.Read, b.Hit+other.Hit }

// Scans counts some scans, and the live rows that they examined.
type Scans struct {
	Count, Rows int64
	Last        time.Time
}

func (s *Scans) add(other Scans) {
	if s.Count, s.Rows = s.Count+other.Count, s.Rows+other.Rows; other.Last.After(s.Last) {
		s.Last = other.Last
	}
}

// Access is what statements have done to a table. A scan is Indexed if an index ruled out some of its rows.
type Access struct {
	Sequential, Indexed Scans
	Changes
	Data, Index Blocks
}

func (a *Access) add(other *Access) {
	a.Sequential.add(other.Sequential)
	a.Indexed.add(other.Indexed)
	a.Add(other.Changes)
	a.Data.add(other.Data)
	a.Index.add(other.Index)
}

// Maintenance is a kind of upkeep. The automatic kinds are the merges and the refreshes of statistics that run in the background.
type Maintenance uint8

// The kinds, in the order of PostgreSQL's columns.
const (
	Vacuum Maintenance = iota
	Autovacuum
	Analyze
	Autoanalyze
	maintenanceKinds
)

// Table is the counts of a table.
type Table struct {
	Access
	// As in PostgreSQL, the first of these counts only what was committed.
	ChangedSinceAnalyze, InsertedSinceVacuum int64
	Maintained                               [maintenanceKinds]int64
	LastMaintained                           [maintenanceKinds]time.Time
}

// Index is the counts of an index. Named adds up the rows that it named.
type Index struct {
	Scans
	Named  int64
	Blocks Blocks
}

func (i *Index) add(other *Index) {
	i.Scans.add(other.Scans)
	i.Named += other.Named
	i.Blocks.add(other.Blocks)
}

// Database is the counts of a database.
type Database struct {
	Commits, Rollbacks int64
	Blocks             Blocks
	// Returned counts the rows that sequential scans examined and that indexes named, and Fetched those that indexed scans examined.
	Returned, Fetched int64
	Changes
	TempFiles, TempBytes int64
	Deadlocks            int64
	// Damages counts the statements that met a damaged file.
	Damages    int64
	LastDamage time.Time

	Connected, Active, IdleInTransaction time.Duration
	// Of the Sessions, some have ended by losing their client, by a fatal error, or on an operator's word.
	Sessions, Abandoned, Fatal, Killed int64
	// Reset is zero unless the counts have been.
	Reset time.Time
}

func (d *Database) add(other *Database) {
	d.Commits, d.Rollbacks = d.Commits+other.Commits, d.Rollbacks+other.Rollbacks
	d.Blocks.add(other.Blocks)
	d.Returned, d.Fetched = d.Returned+other.Returned, d.Fetched+other.Fetched
	d.Add(other.Changes)
	d.TempFiles, d.TempBytes, d.Deadlocks = d.TempFiles+other.TempFiles, d.TempBytes+other.TempBytes, d.Deadlocks+other.Deadlocks
	if other.Damages > 0 {
		d.Damages, d.LastDamage = d.Damages+other.Damages, other.LastDamage
	}
	d.Connected, d.Active, d.IdleInTransaction = d.Connected+other.Connected, d.Active+other.Active, d.IdleInTransaction+other.IdleInTransaction
	d.Sessions, d.Abandoned, d.Fatal, d.Killed = d.Sessions+other.Sessions, d.Abandoned+other.Abandoned, d.Fatal+other.Fatal, d.Killed+other.Killed
}
