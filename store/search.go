package store

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// defaultPage is the length of a page whose query gives no limit.
const defaultPage = 100

// maxSearchWords bounds the conditions of one search; further words are ignored.
const maxSearchWords = 8

// ServerQuery selects servers. Its zero value selects the first hundred.
type ServerQuery struct {
	// Text is words that must all stand in a server's name and title, in one of
	// its host names, or in one endpoint's tool names, in any letter case. No
	// character is a wildcard. A URL stands for its host.
	Text string
	// Status, if set, is one that some endpoint of the server has.
	Status Status
	// After is the last name of the page before.
	After string
	Limit int
}

// bindings collects the arguments of a statement that is put together from parts.
type bindings struct{ values []any }

// bind returns the placeholder of a new argument.
func (b *bindings) bind(value any) string {
	b.values = append(b.values, value)
	return "$" + strconv.Itoa(len(b.values))
}

// replanned returns the arguments, after an option that has Postgres plan the
// statement for these very values: no one plan suits both rare and common ones.
func (b *bindings) replanned() []any {
	return append([]any{pgx.QueryExecModeCacheDescribe}, b.values...)
}

func pageLength(limit int) int {
	if limit <= 0 {
		return defaultPage
	}
	return limit
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// searchPatterns returns a lower-cased LIKE pattern for each word of a search.
func searchPatterns(text string) []string {
	words := strings.Fields(strings.ToLower(storable(text)))
	words = words[:min(len(words), maxSearchWords)]
	for i, word := range words {
		if u, err := url.Parse(word); err == nil && u.Scheme != "" && u.Hostname() != "" {
			word = storable(u.Hostname())
		}
		words[i] = "%" + likeEscapes.Replace(word) + "%"
	}
	return words
}

// SearchServers returns a page of servers with their endpoints, by name in byte order.
func (s *Store) SearchServers(ctx context.Context, q ServerQuery) ([]Server, error) {
	var b bindings
	page := `s.name > ` + b.bind(storable(q.After))
	if q.Status != "" {
		page += ` AND s.id IN (SELECT server_id FROM endpoints WHERE status = ` + b.bind(storable(string(q.Status))) + `)`
	}
	page += ` ORDER BY s.name LIMIT ` + b.bind(pageLength(q.Limit))
	sql := `SELECT ` + serverColumns + ` FROM servers s WHERE ` + page

	if patterns := searchPatterns(q.Text); len(patterns) > 0 {
		withTools, err := s.withTools(ctx, &b, patterns)
		if err != nil {
			return nil, err
		}
		for i, pattern := range patterns {
			patterns[i] = b.bind(pattern)
		}
		holds := func(column string) string {
			return column + ` LIKE ` + strings.Join(patterns, ` AND `+column+` LIKE `)
		}
		// Each place gives a page of its own, which lets Postgres walk the names
		// for a common word and use a trigram index for a rare one.
		var pages []string
		for _, place := range []string{
			holds(`s.search`),
			`s.id IN (SELECT e.server_id FROM endpoints e JOIN hosts h ON h.id = e.host_id WHERE ` + holds(`h.name`) + `)`,
			withTools,
			// A URL that cannot be dialled, such as a template, has no host of its own.
			`s.id IN (SELECT e.server_id FROM endpoints e WHERE e.host_id = (SELECT id FROM hosts WHERE name = '') AND ` +
				holds(`lower(split_part(e.url, '/', 3))`) + `)`,
		} {
			if place != "" {
				pages = append(pages, `(SELECT s.id FROM servers s WHERE `+place+` AND `+page+`)`)
			}
		}
		sql = `SELECT ` + serverColumns + ` FROM servers s WHERE s.id = ANY(ARRAY(` + strings.Join(pages, ` UNION ALL `) +
			`)) ORDER BY s.name LIMIT ` + b.bind(pageLength(q.Limit))
	}
	servers, err := collect(ctx, s.pool, scanServer, sql, b.replanned()...)
	if err != nil {
		return nil, err
	}
	return servers, attachEndpoints(ctx, s.pool, servers)
}

// ServersInAnyCase returns the names that differ from name at most by the case of ASCII letters.
func (s *Store) ServersInAnyCase(ctx context.Context, name string) ([]string, error) {
	return collect(ctx, s.pool, pgx.RowTo[string],
		`SELECT name FROM servers WHERE lower(name) = lower($1 COLLATE "C") ORDER BY name || '' LIMIT 20`, storable(name))
}

// UnknownServers returns those of the names that no server has.
func (s *Store) UnknownServers(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	known, err := collect(ctx, s.pool, pgx.RowTo[string], `SELECT name FROM servers WHERE name = ANY($1)`, storableOnly(names))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(known, name) }), err
}
