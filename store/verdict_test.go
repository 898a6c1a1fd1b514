package store

import (
	"bytes"
	"slices"
	"testing"
)

func FuzzASpliceRebuildsTheLatestCopy(f *testing.F) {
	for _, seed := range [][2]string{{"", ""}, {"aaa", "aa"}, {"aa", "aaa"}, {"# 10:00\nAllow: /", "# 16:30\nAllow: /"}, {"ab", ""}} {
		f.Add([]byte(seed[0]), []byte(seed[1]))
	}
	f.Fuzz(func(t *testing.T, first, latest []byte) {
		head, middle, tail := splice(first, latest)
		if got := slices.Concat(first[:head], middle, first[len(first)-tail:]); middle == nil || !bytes.Equal(got, latest) {
			t.Errorf("%q to %q gave %q", first, latest, got)
		}
	})
}

func TestSessionsOfOneMessageURLShareAPeriod(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"https://a.example/messages?session=1", "https://a.example/messages?session=2", true},
		{"https://a.example/s/7f3a9c/messages", "https://a.example/s/QwErTyUiOpAsDfGhJk/messages", true},
		{"https://a.example/v1/mcp", "https://a.example/v2/mcp", false},
		{"https://a.example/mcp", "https://b.example/mcp", false},
	} {
		if same := lastingPart(c.a) == lastingPart(c.b); same != c.same {
			t.Errorf("%s and %s: same is %v", c.a, c.b, same)
		}
	}
}
