package storage_test

import (
	"fmt"
	"testing"
)

func TestForeignTablesAreAdvisedOnlyIndexes(t *testing.T) {
	l := newLake(t)
	const files, rows = 20, 100
	theirs := l.newTheirTable("theirs", 2, idColumn, cityColumn)
	for file := range int64(files) {
		var batch []iceRow
		for row := range int64(rows) {
			batch = append(batch, iceRow{1: row*files + file, 2: fmt.Sprint("c", row%10)})
		}
		theirs.insert(batch...)
		l.exec(fmt.Sprintf("COPY (SELECT i * %d + %d AS id, 'c' || i %% 10 AS city FROM generate_series(0, %d) i) TO '%s' (FORMAT parquet)",
			files, file, rows-1, l.path(fmt.Sprintf("plain/%d.parquet", file))))
	}
	theirs.commit()
	theirs.attach("")
	l.exec("CREATE FOREIGN TABLE plain () SERVER parquet OPTIONS (path '@/plain')")
	for _, table := range []string{"plain", "theirs"} {
		for i := range 5 {
			l.exec(fmt.Sprintf("SELECT city FROM %[1]s WHERE id = %[2]d; SELECT sum(id) FROM %[1]s WHERE city = 'c%[3]d'", table, 1000+i, 1+i))
		}
		advised := "CREATE INDEX ON public." + table + " (id)"
		l.expect("SELECT statement, pages_now, pages_after FROM winnow.advice", "[["+advised+" 200 105]]")
		l.exec(advised)
		l.expect("SELECT statement FROM winnow.advice", "[]")
		if got := l.figure("Pages Read", "SELECT city FROM "+table+" WHERE id = 1000"); got != "1" {
			t.Errorf("%s: read %s pages", table, got)
		}
	}
}
