// Package snapshot holds the state of a store at one moment: its definitions and where its rows are.
//
//	Snapshot ─ Table ─ Partition ┬ File   Parquet, with a vector of deleted positions
//	                             └ Batch  intraday rows, in memory
//
// Nothing reachable from a Snapshot is ever changed, so any number of goroutines may read it.
// A change makes a new one that shares what it did not touch, and the metastore saves the difference.
//
// A row keeps one id for life, which is unique among the live rows of its table.
package snapshot
