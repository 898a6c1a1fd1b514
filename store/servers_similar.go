package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// NearMatches returns up to limit server names and host names that resemble a
// pasted text, best first: those that hold it, with at most one edit in four bytes.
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
	hosts := similarNames(known.hosts, strings.TrimPrefix(p.host, "www."), limit)
	if !isURL && strings.Trim(p.rest, "/") != "" {
		// What stands before the slash may be a namespace, which resembles a part of many hosts.
		hosts = slices.DeleteFunc(hosts, func(n similarName) bool { return n.edits+n.lengthGap > 2 })
	}
	similar := append(similarNames(known.servers, strings.TrimPrefix(name, "io.github."), limit), hosts...)
	slices.SortFunc(similar, similarName.compare)
	var names []string
	for _, n := range similar[:min(len(similar), limit)] {
		names = append(names, n.name)
	}
	return names, nil
}

type similarName struct {
	name             string
	edits, lengthGap int
}

func (a similarName) compare(b similarName) int {
	return cmp.Or(a.edits-b.edits, a.lengthGap-b.lengthGap, strings.Compare(a.name, b.name))
}

// longestSearchedName is how many of a text's last bytes are compared with names.
// It bounds the work that one visitor can ask for.
const longestSearchedName = 64

// similarNames returns the names that are most like a text, best first.
func similarNames(names []knownName, text string, limit int) (similar []similarName) {
	if text == "" {
		return nil
	}
	end := text[max(0, len(text)-longestSearchedName):]
	allowed := (len(end) - 1) / 4
	var counts [256]uint8
	for i := range len(end) {
		counts[end[i]]++
	}
	for _, known := range names {
		// Each byte of the text that the name lacks takes an edit, which rules out most names cheaply.
		if len(end)-bytesInCommon(counts, known.Folded) > allowed {
			continue
		}
		if edits := editDistance(end, known.Folded); edits <= allowed {
			gap := len(known.Name) - len(text)
			similar = append(similar, similarName{name: known.Name, edits: edits, lengthGap: max(gap, -gap)})
		}
	}
	slices.SortFunc(similar, similarName.compare)
	return similar[:min(len(similar), limit)]
}

func bytesInCommon(counts [256]uint8, name string) (n int) {
	for i := range len(name) {
		if counts[name[i]] > 0 {
			counts[name[i]]--
			n++
		}
	}
	return n
}

// editDistance counts the bytes to add, drop, replace or swap with the next, to
// turn a text into the part of a name that is most like it. Libraries compare
// whole strings, by which "weather" is far from "com.example/weather".
func editDistance(text, name string) int {
	// The last three rows of the edit table. The first is all zeros, as the part may start anywhere.
	width := len(name) + 1
	cells := make([]int, 3*width)
	older, above, row := cells[:width], cells[width:2*width], cells[2*width:]
	for i := range len(text) {
		row[0] = i + 1
		for j := range len(name) {
			if text[i] == name[j] {
				row[j+1] = above[j]
			} else if i > 0 && j > 0 && text[i] == name[j-1] && text[i-1] == name[j] {
				row[j+1] = 1 + min(older[j-1], above[j+1], row[j])
			} else {
				row[j+1] = 1 + min(above[j], above[j+1], row[j])
			}
		}
		older, above, row = above, row, older
	}
	return slices.Min(above)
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
