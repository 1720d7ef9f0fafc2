package columnstore

// Traffic counts what a [Reader] has taken from files, and from the cache in their place.
type Traffic struct {
	// BytesRead includes metadata, and what was read ahead in vain. BytesCached is the size in their files of the pages that were Hits.
	BytesRead, BytesCached int64
	// Hits and Misses count the data pages of single columns.
	Hits, Misses int64
}

// Add adds the counts of another reader.
func (t *Traffic) Add(other Traffic) {
	t.BytesRead, t.BytesCached = t.BytesRead+other.BytesRead, t.BytesCached+other.BytesCached
	t.Hits, t.Misses = t.Hits+other.Hits, t.Misses+other.Misses
}

// BlockBytes is the size of PostgreSQL's blocks, in which its views and its EXPLAIN count.
const BlockBytes = 8 << 10

// Blocks returns how many blocks some bytes fill.
func Blocks(bytes int64) int64 { return (bytes + BlockBytes - 1) / BlockBytes }

// ColumnBytes returns the room that the pages of a column take in the file, with its annexes.
func (f *File) ColumnBytes(column int) (bytes int64) {
	for g := range f.groups {
		c := &f.groups[g].chunks[column]
		if bytes += c.pages.length; c.nested != nil {
			bytes += c.nested.shapes.length
			for i := range c.nested.parts {
				bytes += c.nested.parts[i].pages.length
			}
		}
	}
	for _, a := range f.annexes {
		if a.Field == f.columns[column].Field {
			bytes += a.Length
		}
	}
	return bytes
}
