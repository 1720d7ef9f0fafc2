// Command sketcherror measures how much merging costs a frequent-items sketch, and prints a Markdown table.
//
// A million values are dealt in turn to some partitions, each is sketched, and the sketches are merged.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/winnowdb/winnow/sketches"
)

const (
	rows   = 1_000_000
	domain = 100_000
)

var partitionCounts = []int{1, 10, 100, 1000}

func main() {
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 1, domain)
	fmt.Println("| Data | Size | Stated bound | Maximum error: 1 / 10 / 100 / 1,000 partitions | `no_false_positives` | `no_false_negatives` |")
	fmt.Println("| --- | ---: | ---: | --- | --- | --- |")
	for _, data := range []struct {
		name string
		draw func() int64
	}{
		{"Zipf", func() int64 { return int64(zipf.Uint64()) }},
		{"normal", func() int64 { return int64(math.Round(random.NormFloat64() * domain / 50)) }},
		{"uniform", func() int64 { return random.Int64N(domain) }},
	} {
		values, truth := make([]int64, rows), map[int64]int64{}
		for i := range values {
			values[i] = data.draw()
			truth[values[i]]++
		}
		for _, size := range []int{256, 1024, 8192, 65536} {
			fmt.Printf("| %s | %d | %.0f |", data.name, size, sketches.Epsilon(size)*rows)
			var merged *sketches.Frequent[int64]
			separator := " "
			for _, partitions := range partitionCounts {
				merged = sketch(values, size, partitions)
				fmt.Printf("%s%d", separator, merged.MaxError())
				separator = " / "
			}
			fmt.Printf(" | %s | %s |\n", judge(merged, sketches.NoFalsePositives, truth), judge(merged, sketches.NoFalseNegatives, truth))
		}
	}
}

func sketch(values []int64, size, partitions int) *sketches.Frequent[int64] {
	empty := func() *sketches.Frequent[int64] {
		s, err := sketches.NewFrequent[int64](size)
		if err != nil {
			log.Fatal(err)
		}
		return s
	}
	merged := empty()
	for partition := range partitions {
		part := empty()
		for i := partition; i < len(values); i += partitions {
			part.Add(values[i], 1)
		}
		merged.Merge(part)
	}
	return merged
}

// judge says how many items a sketch lists, and the worst ratio between a midpoint and the true count.
func judge(s *sketches.Frequent[int64], errorType sketches.ErrorType, truth map[int64]int64) string {
	items, worst := s.Items(errorType), 1.0
	if len(items) == 0 {
		return "none"
	}
	for _, item := range items {
		ratio := float64(item.Estimate()) / float64(truth[item.Value])
		worst = max(worst, ratio, 1/ratio)
	}
	return fmt.Sprintf("%d, %.1f×", len(items), worst)
}
