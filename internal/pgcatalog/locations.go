package pgcatalog

func init() {
	define(15001, "winnow.locations", "schema_name text, table_name text, partition text, path text, row_count int8, bytes int8, deleted_count int8", fillLocations)
}

// fillLocations lists the data files. row_count leaves out the deleted rows, which are still in the file.
func fillLocations(l *listing) {
	for _, table := range l.Tables() {
		rows, err := l.Rows(table)
		if err != nil {
			l.err = err
			return
		}
		for p := range rows.Partitions() {
			for _, f := range p.Files {
				l.add(text(table.Schema), text(table.Name), textOrNull(p.Name), text(f.Path),
					num(f.LiveRows()), num(f.Bytes), num(f.Rows-f.LiveRows()))
			}
		}
	}
}
