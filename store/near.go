package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// A name is near a text if it holds leastFragments of the text's fragmentCount.
const (
	fragmentCount  = 8
	leastFragments = 5
)

// NearMatches returns up to limit server names and host names that resemble a
// pasted text, best first: those that hold it, or most of its fragments.
func (s *Store) NearMatches(ctx context.Context, text string, limit int) ([]string, error) {
	p := parsePasted(text)
	name := strings.ToLower(strings.TrimRight(p.text, "/"))
	if pastedScheme.MatchString(p.text) {
		name = p.host
	}
	if name == "" {
		return nil, nil
	}
	known, err := s.knownNames(ctx)
	if err != nil {
		return nil, err
	}
	// So many names start with io.github. or www. that it says nothing.
	near := append(nearNames(known.servers, strings.TrimPrefix(name, "io.github."), limit),
		nearNames(known.hosts, strings.TrimPrefix(p.host, "www."), limit)...)
	slices.SortFunc(near, nearName.compare)
	var names []string
	for _, n := range near[:min(len(near), limit)] {
		names = append(names, n.name)
	}
	return names, nil
}

type nearName struct {
	name             string
	share, lengthGap int
}

func (a nearName) compare(b nearName) int {
	return cmp.Or(b.share-a.share, a.lengthGap-b.lengthGap, strings.Compare(a.name, b.name))
}

// nearNames returns the best of the names that are near a text, in order.
func nearNames(names []knownName, text string, limit int) (best []nearName) {
	pieces, length := fragments(text), utf8.RuneCountInString(text)
	for _, known := range names {
		n := nearName{name: known.Name, share: fragmentCount}
		for i := 0; i < fragmentCount && n.share >= leastFragments; i++ {
			if !strings.Contains(known.Folded, pieces[i]) {
				n.share--
			}
		}
		if n.share < leastFragments {
			continue
		}
		gap := utf8.RuneCountInString(n.name) - length
		n.lengthGap = max(gap, -gap)
		if place, _ := slices.BinarySearchFunc(best, n, nearName.compare); place < limit {
			best = slices.Insert(best[:min(len(best), limit-1)], place, n)
		}
	}
	return best
}

// fragments returns fragmentCount short pieces of text, spread evenly over it.
// One slip of the hand spoils only a few.
func fragments(text string) []string {
	runes := []rune(text)
	if len(runes) == 0 {
		runes = []rune{'\n'}
	}
	size := min(len(runes), max(3, len(runes)/6))
	pieces := make([]string, fragmentCount)
	for i := range pieces {
		start := i * (len(runes) - size) / (fragmentCount - 1)
		pieces[i] = string(runes[start : start+size])
	}
	return pieces
}

// nameList is the names of all servers and listed hosts. Postgres would take
// ten times as long to score them. Names are only ever added, so the newest ids
// say whether the list is whole.
type nameList struct {
	newest         [3]int64
	servers, hosts []knownName
}

type knownName struct{ Name, Folded string }

func (s *Store) knownNames(ctx context.Context) (*nameList, error) {
	var list nameList
	err := s.pool.QueryRow(ctx, `SELECT ARRAY[(SELECT coalesce(max(id), 0) FROM servers), (SELECT coalesce(max(id), 0) FROM hosts),
		(SELECT coalesce(max(id), 0) FROM endpoints)]`).Scan(&list.newest)
	if kept := s.names.Load(); err != nil || (kept != nil && kept.newest == list.newest) {
		return kept, err
	}
	scan := func(row pgx.CollectableRow) (n knownName, err error) {
		err = row.Scan(&n.Name)
		n.Folded = strings.ToLower(n.Name)
		return n, err
	}
	if list.servers, err = collect(ctx, s.pool, scan, `SELECT name FROM servers`); err != nil {
		return nil, err
	}
	if list.hosts, err = collect(ctx, s.pool, scan, `SELECT name FROM hosts WHERE id IN (SELECT host_id FROM endpoints)`); err != nil {
		return nil, err
	}
	s.names.Store(&list)
	return &list, nil
}
