package histogram_test

import (
	"fmt"
	"log"

	"github.com/winnowdb/winnow/histogram"
)

func ExampleHistogram_Below() {
	builder := histogram.NewBuilder[int64](histogram.DefaultSize)
	for latency := range int64(100_000) {
		builder.Add(latency, 1)
	}
	const limit = 25_000
	rank := builder.Histogram().Below(limit, false, func(low, high int64) float64 { return float64(limit-low) / float64(high-low) })
	fmt.Printf("about %.0f, and surely from %d to %d\n", rank.Estimate, rank.Lower, rank.Upper)
	// Output: about 25001, and surely from 24936 to 25159
}

// Histograms of the parts of a stream, stored apart, merge into one of the whole.
func ExampleBuilder_Merge() {
	all := histogram.NewBuilder[string](histogram.DefaultSize)
	for _, names := range [][]string{{"ash", "oak", "yew"}, {"elm", "fir"}} {
		part := histogram.NewBuilder[string](histogram.DefaultSize)
		for _, name := range names {
			part.Add(name, 1)
		}
		stored, err := histogram.Parse[string](part.Histogram().Bytes())
		if err != nil {
			log.Fatal(err)
		}
		all.Merge(stored)
	}
	fmt.Println(all.Histogram().Quantile(0.5))
	// Output: fir
}
