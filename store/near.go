package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// NearMatches returns up to limit server names and host names that resemble a
// pasted text, best first: those that hold it, with at most one slip in four bytes.
func (s *Store) NearMatches(ctx context.Context, text string, limit int) ([]string, error) {
	p := parsePasted(text)
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimRight(p.text, "/")), "@") // a version may follow
	isURL := pastedScheme.MatchString(p.text)
	if isURL {
		name = p.host
	}
	known, err := s.knownNames(ctx)
	if err != nil {
		return nil, err
	}
	// So many names start with io.github. or www. that it says nothing.
	hosts := nearNames(known.hosts, strings.TrimPrefix(p.host, "www."), limit)
	if !isURL && strings.Trim(p.rest, "/") != "" {
		// What stands before the slash may be a namespace, which resembles a part of many hosts.
		hosts = slices.DeleteFunc(hosts, func(n nearName) bool { return n.slips+n.lengthGap > 2 })
	}
	near := append(nearNames(known.servers, strings.TrimPrefix(name, "io.github."), limit), hosts...)
	slices.SortFunc(near, nearName.compare)
	var names []string
	for _, n := range near[:min(len(near), limit)] {
		names = append(names, n.name)
	}
	return names, nil
}

type nearName struct {
	name             string
	slips, lengthGap int
}

func (a nearName) compare(b nearName) int {
	return cmp.Or(a.slips-b.slips, a.lengthGap-b.lengthGap, strings.Compare(a.name, b.name))
}

// nearNames returns the best of the names that are near a text, in order.
func nearNames(names []knownName, text string, limit int) (best []nearName) {
	if text == "" {
		return nil
	}
	counter := newSlipCounter(text)
	allowed := (counter.length - 1) / 4
	for _, known := range names {
		gap := len(known.Name) - len(text)
		n := nearName{name: known.Name, slips: counter.count(known.Folded), lengthGap: max(gap, -gap)}
		if n.slips > allowed {
			continue
		}
		if place, _ := slices.BinarySearchFunc(best, n, nearName.compare); place < limit {
			best = slices.Insert(best[:min(len(best), limit-1)], place, n)
		}
	}
	return best
}

// nameList is the names of all servers and listed hosts. Names are only ever
// added, so the newest ids say whether the list is whole.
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
