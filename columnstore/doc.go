// Package columnstore writes and reads Parquet files. It writes scalars and arrays, and reads any nested column as
// an array or a jsonb.
//
// To write, an [Encoder] turns a batch into a row group, on any goroutine, and a [Writer] puts row groups
// in order and adds the page index and the footer:
//
//	PAR1 | row group... | page indexes | checksum, footer, its length | PAR1
//	row group = for each column: [dictionary page] data page...
//
// To read, [Open] gives a [File], which is immutable and shared, and a [Reader] gives one goroutine a
// [ColumnReader] for each column. Pages are decoded once into the [Cache] and then read in place.
// Files of other writers are read too. Damage in any file is an error with SQLSTATE XX001.
//
// docs/storage.md describes how each type is stored.
package columnstore
