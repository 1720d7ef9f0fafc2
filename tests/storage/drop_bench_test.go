package storage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// The time of DROP TABLE must not follow the number of other tables.
func BenchmarkDropTable(b *testing.B) {
	for _, tables := range []int{400, 4000} {
		b.Run(fmt.Sprint("among ", tables), func(b *testing.B) {
			conn := servertest.Connect(b, servertest.Start(b).DSN())
			create := func(prefix string, count int) {
				var sql strings.Builder
				for i := range count {
					fmt.Fprintf(&sql, "CREATE TABLE %s%d (id serial PRIMARY KEY, note text);", prefix, i)
				}
				servertest.Exec(b, conn, sql.String())
			}
			create("kept", tables)
			const batch = 20
			for i := 0; b.Loop(); i++ {
				if i%batch == 0 {
					b.StopTimer()
					create("doomed", batch)
					b.StartTimer()
				}
				servertest.Exec(b, conn, fmt.Sprint("DROP TABLE doomed", i%batch))
			}
		})
	}
}
