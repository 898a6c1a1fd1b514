package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/robots"
)

// selectEndpoints is a query for scanEndpoint, over endpoints e and servers s.
const selectEndpoints = `
	SELECT e.id, s.name, e.url, e.transport, e.status, e.detail, e.checked_at,
		v.url, v.allowed, v.agent_group, v.rule, v.line,
		e.last_read_at, l.tools, l.digest, l.extras_digest, e.protocol, c.url, c.tools
	FROM endpoints e
	JOIN servers s ON s.id = e.server_id
	LEFT JOIN verdicts v ON v.id = e.verdict_id
	LEFT JOIN lists l ON l.id = e.list_id
	LEFT JOIN cards c ON c.id = e.card_id `

func scanEndpoint(row pgx.CollectableRow) (e Endpoint, err error) {
	var (
		decided, group, rule, cardURL *string
		allowed                       *bool
		line, cardTools               *int
	)
	err = row.Scan(&e.ID, &e.Server, &e.URL, &e.Transport, &e.Status, &e.Detail, &e.CheckedAt,
		&decided, &allowed, &group, &rule, &line,
		&e.LastReadAt, &e.Tools, &e.Digest, &e.ExtrasDigest, &e.Protocol, &cardURL, &cardTools)
	if decided != nil {
		e.Robots = &robots.Verdict{URL: *decided, Allowed: orZero(allowed), Group: orZero(group), Rule: orZero(rule), Line: orZero(line)}
	}
	if cardURL != nil {
		e.Card = &CardSummary{URL: *cardURL, Tools: cardTools}
	}
	return e, err
}

// serverColumns is what scanServer reads, from servers s.
const serverColumns = `s.id, s.name, s.title, s.description, s.version, s.listed, s.deprecated, s.first_listed_at`

func scanServer(row pgx.CollectableRow) (s Server, err error) {
	s.Endpoints = []Endpoint{}
	err = row.Scan(&s.ID, &s.Name, &s.Title, &s.Description, &s.Version, &s.Listed, &s.Deprecated, &s.FirstListedAt)
	return s, err
}

// Server returns the server with exactly this name, or ErrNotFound.
func (s *Store) Server(ctx context.Context, name string) (Server, error) {
	if storable(name) != name {
		return Server{}, ErrNotFound
	}
	server, err := one(ctx, s.pool, scanServer, `SELECT `+serverColumns+` FROM servers s WHERE name = $1`, name)
	if err != nil {
		return server, err
	}
	servers := []Server{server}
	err = attachEndpoints(ctx, s.pool, servers)
	return servers[0], err
}

// attachEndpoints fills in each server's Endpoints.
func attachEndpoints(ctx context.Context, q querier, servers []Server) error {
	ids := make([]int64, len(servers))
	byName := make(map[string]*Server, len(servers))
	for i := range servers {
		ids[i], byName[servers[i].Name] = servers[i].ID, &servers[i]
	}
	endpoints, err := collect(ctx, q, scanEndpoint,
		selectEndpoints+`WHERE e.server_id = ANY($1) ORDER BY e.status = 'delisted', e.id`, ids)
	for _, e := range endpoints {
		byName[e.Server].Endpoints = append(byName[e.Server].Endpoints, e)
	}
	return err
}

// CountByStatus returns how many endpoints have each status now.
func (s *Store) CountByStatus(ctx context.Context) (map[Status]int, error) {
	return countStatuses(ctx, s.pool, `SELECT status, count(*) FROM endpoints GROUP BY 1`)
}

func countStatuses(ctx context.Context, q querier, sql string, args ...any) (map[Status]int, error) {
	var (
		status Status
		n      int
	)
	counts := map[Status]int{}
	rows, _ := q.Query(ctx, sql, args...) // the rows carry the error too
	_, err := pgx.ForEachRow(rows, []any{&status, &n}, func() error {
		counts[status] = n
		return nil
	})
	return counts, err
}
