// Nanoseconds for a key with an 8-digit id: the median of 21 rounds, in turns.
package main

import (
	"fmt"
	"slices"
	"time"

	"example/clients/keys"
)

var sink string

func round(key func(uint64) string) float64 {
	start := time.Now()
	for id := uint64(10_000_000); id < 10_300_000; id++ {
		sink = key(id)
	}
	return float64(time.Since(start)) / 300_000
}

func main() {
	var generated, formatted []float64
	for range 21 {
		generated = append(generated, round(keys.UserNameKey))
		formatted = append(formatted, round(func(id uint64) string { return fmt.Sprintf("user:{%d}:name", id) }))
	}
	slices.Sort(generated)
	slices.Sort(formatted)
	fmt.Printf("Go: %.0f ns, fmt.Sprintf %.0f ns\n", generated[10], formatted[10])
}
