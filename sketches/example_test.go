package sketches_test

import (
	"fmt"
	"log"

	"github.com/winnowdb/winnow/sketches"
)

// Two values stand out among a thousand that each come once. The true counts always lie within the bounds.
func ExampleFrequent() {
	pages, err := sketches.NewFrequent[string](64)
	if err != nil {
		log.Fatal(err)
	}
	for i := range 1000 {
		pages.Add(fmt.Sprint("/item/", i), 1)
		pages.Add("/", 3)
		pages.Add("/cart", 1)
	}
	for _, item := range pages.Items(sketches.NoFalsePositives) {
		fmt.Println(item.Value, item.Lower, item.Upper)
	}
	// Output:
	// / 2979 3000
	// /cart 979 1000
}

// Sketches of the parts of a stream, stored apart, merge into one of the whole.
func ExampleDistinct_Merge() {
	var monday, tuesday sketches.Distinct
	for user := range int64(60_000) {
		monday.AddInt(user)
		tuesday.AddInt(user + 40_000)
	}
	both, err := sketches.ParseDistinct(monday.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	both.Merge(&tuesday)
	lower, upper := both.Bounds()
	fmt.Printf("about %.0f, from %.0f to %.0f\n", both.Estimate(), lower, upper)
	// Output: about 102878, from 98009 to 107949
}
