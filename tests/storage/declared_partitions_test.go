package storage_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// randomTree returns the statements that divide a table by ranges of a, and some of its parts again by b.
func randomTree(random *rand.Rand) (statements, leaves []string) {
	cuts := random.Perm(40)[:5]
	slices.Sort(cuts)
	statements = []string{"CREATE TABLE tree (a int, b int) PARTITION BY RANGE (a)"}
	for i, cut := range cuts {
		name, bound := fmt.Sprint("part", i), "DEFAULT"
		if i > 0 {
			bound = fmt.Sprintf("FOR VALUES FROM (%d) TO (%d)", cuts[i-1], cut)
		}
		var method string
		var inner []string
		switch random.IntN(3) {
		case 0:
			leaves = append(leaves, name)
		case 1:
			method, inner = "PARTITION BY LIST (b)", []string{fmt.Sprintf("FOR VALUES IN (%d, NULL)", random.IntN(4)), "FOR VALUES IN (5, 7)", "DEFAULT"}
		case 2:
			method, inner = "PARTITION BY HASH (b)", []string{"FOR VALUES WITH (MODULUS 2, REMAINDER 0)", "FOR VALUES WITH (MODULUS 2, REMAINDER 1)"}
		}
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s PARTITION OF tree %s %s", name, bound, method))
		for j, bound := range inner {
			leaves = append(leaves, fmt.Sprint(name, "_", j))
			statements = append(statements, fmt.Sprintf("CREATE TABLE %s_%d PARTITION OF %[1]s %[3]s", name, j, bound))
		}
	}
	return statements, leaves
}

func conditionOnKeys(random *rand.Rand, depth int) string {
	if depth > 0 && random.IntN(3) > 0 {
		return fmt.Sprintf("(%s %s %s)", conditionOnKeys(random, depth-1), []string{"AND", "OR", "AND NOT"}[random.IntN(3)], conditionOnKeys(random, depth-1))
	}
	column, limit := "a", 44
	if random.IntN(2) == 0 {
		column, limit = "b", 9
	}
	test := []string{"= %d", "< %d", ">= %d", "<> %d", "IN (%d, 5)", "+ %d IS NULL", "IS DISTINCT FROM %d"}[random.IntN(7)]
	return column + " " + fmt.Sprintf(test, random.IntN(limit))
}

func TestDeclaredPartitionsAnswerAsAPlainTableDoes(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		statements, leaves := randomTree(random)
		servertest.Exec(t, conn, "DROP TABLE IF EXISTS tree, plain;"+strings.Join(statements, ";"))
		servertest.Exec(t, conn, `CREATE TABLE plain AS SELECT nullif(i % 43, 42) AS a, nullif(i % 10, 9) AS b FROM generate_series(1, 3000) i;
			INSERT INTO tree SELECT * FROM plain`)
		parts := "(SELECT * FROM " + strings.Join(leaves, " UNION ALL SELECT * FROM ") + ") parts"
		for step := range 30 {
			where := " WHERE " + conditionOnKeys(random, 2)
			switch step % 10 {
			case 4:
				servertest.Exec(t, conn, fmt.Sprintf("UPDATE tree %s; UPDATE plain %[1]s", "SET a = (a + 11) % 43, b = (b + 1) % 9"+where))
			case 9:
				servertest.Exec(t, conn, "VACUUM tree")
			}
			const summary = "SELECT count(*), sum(a), sum(a * b) FROM "
			want := fmt.Sprint(servertest.Exec(t, conn, summary+"plain"+where))
			servertest.Expect(t, conn, summary+"tree"+where, want)
			servertest.Expect(t, conn, summary+parts+where, want)
		}
	}
}
