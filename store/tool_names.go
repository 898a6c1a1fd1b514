package store

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// longestToolName is how many bytes of a name can be searched.
const longestToolName = 200

// indexToolNames makes a list's names the ones by which an endpoint is found.
// It writes only those that differ from the list before.
func indexToolNames(ctx context.Context, tx pgx.Tx, e *state, tools []toolset.Tool) error {
	names, spellings := make([]string, len(tools)), make([]string, len(tools))
	for i, tool := range tools {
		spellings[i] = storable(tool.Name[:min(len(tool.Name), longestToolName)])
		names[i] = strings.ToLower(spellings[i])
	}
	// The lexicon in the order of the names, so that two writers cannot deadlock.
	_, err := tx.Exec(ctx, `
		WITH dropped AS (DELETE FROM tool_names WHERE server_id = $1 AND endpoint_id = $2 AND name NOT IN (SELECT unnest($3::text[]))),
		added AS (
			INSERT INTO tool_names (server_id, endpoint_id, name, spelling)
			SELECT $1, $2, name, nullif(min(spelling), name) FROM unnest($3::text[], $4::text[]) AS t (name, spelling) GROUP BY name
			ON CONFLICT (server_id, endpoint_id, name) DO UPDATE SET spelling = excluded.spelling
			WHERE tool_names.spelling IS DISTINCT FROM excluded.spelling RETURNING name)
		INSERT INTO tool_lexicon SELECT name FROM added ORDER BY name ON CONFLICT DO NOTHING`, e.serverID, e.id, names, spellings)
	return err
}

// ToolsNamed returns, by server, up to five names of its tools that hold one of
// the words of a search.
func (s *Store) ToolsNamed(ctx context.Context, servers []int64, text string) (map[int64][]string, error) {
	var (
		server          int64
		names, patterns []string
	)
	for _, w := range searchWords(text) {
		patterns = append(patterns, w.pattern)
	}
	found := map[int64][]string{}
	rows, _ := s.pool.Query(ctx, `SELECT server_id, (array_agg(DISTINCT coalesce(spelling, name)))[:5] FROM tool_names
		WHERE server_id = ANY($1) AND name LIKE ANY($2) GROUP BY 1`, servers, patterns) // the rows carry the error too
	_, err := pgx.ForEachRow(rows, []any{&server, &names}, func() error {
		found[server], names = names, nil
		return nil
	})
	return found, err
}
