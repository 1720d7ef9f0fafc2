package storage_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

var (
	loadSchema = flag.String("schema", "", "a file of CREATE TABLE statements for BenchmarkLoad")
	loadData   = flag.String("data", "", "a folder with TABLE.csv, with a header, for each of those tables")
)

// BenchmarkLoad is for profiling COPY. scripts/bench/queries.py times it beside DuckDB.
func BenchmarkLoad(b *testing.B) {
	if *loadSchema == "" {
		b.Skip("needs -schema and -data")
	}
	schema, err := os.ReadFile(*loadSchema)
	if err != nil {
		b.Fatal(err)
	}
	paths, _ := filepath.Glob(filepath.Join(*loadData, "*.csv"))
	if len(paths) == 0 {
		b.Fatalf("no CSV files in %s", *loadData)
	}
	for b.Loop() {
		conn := servertest.Connect(b, servertest.Start(b).DSN())
		servertest.Exec(b, conn, string(schema))
		for _, path := range paths {
			file, err := os.Open(path)
			if err != nil {
				b.Fatal(err)
			}
			table := strings.TrimSuffix(filepath.Base(path), ".csv")
			_, err = conn.CopyFrom(b.Context(), file, fmt.Sprintf("COPY %s FROM STDIN (FORMAT csv, HEADER)", table))
			if file.Close(); err != nil {
				b.Fatal(err)
			}
		}
	}
}
