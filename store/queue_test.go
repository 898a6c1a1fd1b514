package store

import (
	"strings"
	"testing"
)

func TestHostsThatWereDownComeEarlyButNotInARow(t *testing.T) {
	kinds := map[rune]dueHost{'L': {Endpoints: 5}, 'D': {Endpoints: 5, Down: true}, '.': {Endpoints: 1}, 'd': {Endpoints: 1, Down: true}}
	for queue, want := range map[string]string{
		"":                             "",
		"LDdd":                         "LDdd",
		"LD....d....d":                 "LDd..d......",
		".dd.d":                        "ddd..",
		strings.Repeat(".", 40) + "dd": "d........d" + strings.Repeat(".", 32),
	} {
		var hosts []dueHost
		for _, kind := range queue {
			h := kinds[kind]
			h.ID = int64(kind)
			hosts = append(hosts, h)
		}
		var got []rune
		for _, h := range spreadDownHosts(hosts) {
			got = append(got, rune(h.ID))
		}
		if string(got) != want {
			t.Errorf("%s: got %s, want %s", queue, string(got), want)
		}
	}
}
