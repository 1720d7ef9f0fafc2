// Package stats summarises the columns of tables, and keeps the summaries as fresh as the rows.
//
// The writer leaves a file beside each data file, with a [Summary] of every column and a sample of the rows.
// [Store.Refresh] merges those for each partition and for the table, and stores the results in the metastore with
// the files that they cover. A reader adds the files and the intraday rows that are not covered, so a [Column]
// includes every row of its snapshot. Summaries cannot subtract: deleted rows widen the bounds until a rebuild.
//
// Summaries choose plans, and answer only approximate aggregates, so one that cannot be read counts as missing and is logged.
package stats
