// Events prints a million made-up events of a web service as CSV, in the order in which they arrived.
package main

import (
	"bufio"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"time"
)

func main() {
	random := rand.New(rand.NewPCG(1, 1))
	// skewed is below n, and more often small than large.
	skewed := func(n int) int { return int(math.Pow(float64(n+1), random.Float64())) - 1 }
	countries := []string{"US", "IN", "BR", "DE", "JP", "NG", "NZ"}
	actions := []string{"view", "search", "click", "add to cart", "buy"}
	at := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

	out := bufio.NewWriter(os.Stdout)
	fmt.Fprintln(out, "at,tenant,country,action,request,duration_ms")
	for range 1_000_000 {
		at = at.Add(time.Duration(random.ExpFloat64() * float64(8*time.Second)))
		fmt.Fprintf(out, "%s,%d,%s,%s,r-%012x,%.1f\n", at.Format(time.RFC3339), 1+skewed(2000), countries[skewed(len(countries))],
			actions[skewed(len(actions))], random.Uint64()>>16, 40*math.Exp(random.NormFloat64()/2))
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}
