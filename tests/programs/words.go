// Sorts and counts words, through code that the compiler inlines.
package main

import (
	"fmt"
	"sort"
	"strconv"
)

type tally struct{ total uint64 }

func mix(s, i uint64) uint64 { return s*31 + (i ^ s>>7) }

func (t *tally) add(i uint64) { t.total = mix(t.total, i) }

//go:noinline
func crunch(t *tally, n uint64) {
	for i := uint64(0); i < n; i++ {
		t.add(i)
	}
}

func main() {
	var t tally
	var words []string
	for i := 0; i < 100; i++ {
		crunch(&t, 500000)
		words = append(words, strconv.FormatUint(t.total, 36))
	}
	sort.Strings(words)
	fmt.Println(words[0])
}
