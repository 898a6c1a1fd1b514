package store

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// slipsByTable fills in the whole edit table.
func slipsByTable(text, name string) int {
	table := make([][]int, len(text)+1)
	for i := range table {
		table[i] = make([]int, len(name)+1)
		table[i][0] = i
		for j := 1; i > 0 && j <= len(name); j++ {
			table[i][j] = min(table[i-1][j], table[i][j-1], table[i-1][j-1]) + 1
			if text[i-1] == name[j-1] {
				table[i][j] = min(table[i][j], table[i-1][j-1])
			}
			if i > 1 && j > 1 && text[i-1] == name[j-2] && text[i-2] == name[j-1] {
				table[i][j] = min(table[i][j], table[i-2][j-2]+1)
			}
		}
	}
	return slices.Min(table[len(text)])
}

func TestSlipsAreThoseOfTheEditTable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := func(n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = "abc\xff"[random.IntN(4)]
		}
		return string(text)
	}
	for range 5000 {
		text, name := letters(1+random.IntN(64)), letters(random.IntN(80))
		if got, want := newSlipCounter(text).count(name), slipsByTable(text, name); got != want {
			t.Fatalf("%q in %q: got %d, want %d", text, name, got, want)
		}
	}
}
