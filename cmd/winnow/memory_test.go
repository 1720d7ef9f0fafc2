package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// Each query asks for gigabytes in a way that the budget sees late or never. The server has 256 MB.
func TestHugeValuesLeaveTheProcessSmall(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the peak size of a process is read from /proc")
	}
	server := serve(t, ":", "--data", t.TempDir())
	conn := servertest.Connect(t, server.dsn)
	for _, sql := range []string{
		"SELECT length(array_agg(CASE WHEN a > 0 THEN repeat('x', 10000000) END)::text) FROM generate_series(1, 5000) a",
		"SELECT length(string_agg(repeat('x', 1000), '')) FROM generate_series(1, 5000000)",
		"SELECT count(*) FROM string_to_table(repeat('a', 30000000), NULL)",
		"SELECT " + strings.Repeat("quote_literal(", 40) + "repeat('''', 1000000)" + strings.Repeat(")", 40),
	} {
		if _, err := servertest.Query(conn, sql); servertest.SQLState(err) != "53200" {
			t.Errorf("%s: got %v", sql, err)
		}
		servertest.Expect(t, conn, "SELECT length(repeat('x', 10000000))", "[[10000000]]")
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	if _, scanErr := fmt.Sscan(peak, &kilobytes); scanErr != nil || kilobytes > 512<<10 {
		t.Errorf("the process grew to %d kB (%v, %v)", kilobytes, err, scanErr)
	}
}
