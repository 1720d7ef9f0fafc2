// Querygen runs random queries on Winnow and on PostgreSQL 16, and reports each on which they differ
// in values, column names, types or SQLSTATE. A query that differs is shrunk before it is shown.
//
//	go run ./tests/compare/querygen -winnow DSN -postgres DSN [-seed N] [-count N] [-large | -shapes]
//
// It makes the schema "querygen" on both servers. A query depends only on its seed and those two flags,
// so -seed N -count 1 replays one.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
)

// seedsPerDataset is how many queries in a row run on the same tables.
const seedsPerDataset = 500

func main() {
	winnow := flag.String("winnow", "", "connection string of Winnow")
	postgres := flag.String("postgres", "", "connection string of PostgreSQL 16")
	first := flag.Uint64("seed", 0, "seed of the first query")
	count := flag.Uint64("count", 1000, "how many queries to run")
	large := flag.Bool("large", false, "give one table enough rows for several batches and pages")
	shapes := flag.Bool("shapes", false, "run only the shapes that the planner rewrites")
	limit := flag.Int("max-differences", 20, "stop after this many differences")
	flag.Parse()
	if *winnow == "" || *postgres == "" || *large && *shapes {
		flag.Usage()
		os.Exit(2)
	}
	log.SetFlags(0)
	ctx := context.Background()
	servers, err := connect(ctx, *winnow, *postgres)
	if err != nil {
		log.Fatal(err)
	}
	servers.large, servers.shapes = *large, *shapes
	tally := map[verdict]int{}
	for seed := *first; seed < *first+*count && tally[different] < *limit; seed++ {
		if seed == *first || seed%seedsPerDataset == 0 {
			if err := servers.load(ctx, seed/seedsPerDataset); err != nil {
				log.Fatal(err)
			}
		}
		v, err := servers.try(ctx, seed)
		if err != nil {
			log.Fatalf("seed %d: %v", seed, err)
		}
		tally[v]++
	}
	fmt.Printf("%d same rows, %d same error, %d inconclusive, %d different\n",
		tally[sameRows], tally[sameError], tally[inconclusive], tally[different])
	if tally[different] > 0 {
		os.Exit(1)
	}
}
