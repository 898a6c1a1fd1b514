package store

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// editsByTable fills in the whole edit table.
func editsByTable(text, name string) int {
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

func TestSimilarNamesAreThoseOfTheWholeEditTable(t *testing.T) {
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
		want := editsByTable(text, name)
		if got := editDistance(text, name); got != want {
			t.Fatalf("%q in %q: got %d, want %d", text, name, got, want)
		}
		if got := similarNames([]knownName{{name, name}}, text, 1); (len(got) == 1) != (4*want < len(text)) {
			t.Fatalf("%q is %d edits from %q, and got %v", text, want, name, got)
		}
	}
}
