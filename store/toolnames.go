package store

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/toolset"
)

const (
	// longestToolName is how many bytes of a name can be searched.
	longestToolName = 200
	// A word that manyTools hold is sooner found by going through the servers than by looking up each tool.
	manyTools = 2000
)

// indexToolNames makes a list's names the ones by which an endpoint is found.
// It writes only those that differ from the list before.
func indexToolNames(ctx context.Context, tx pgx.Tx, e *state, tools []toolset.Tool) error {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = storable(strings.ToLower(tool.Name[:min(len(tool.Name), longestToolName)]))
	}
	// In the order of the names, so that two writers cannot deadlock.
	_, err := tx.Exec(ctx, `
		WITH dropped AS (DELETE FROM tool_names WHERE server_id = $1 AND endpoint_id = $2 AND name NOT IN (SELECT unnest($3::text[]))),
		added AS (INSERT INTO tool_names SELECT $1, $2, unnest($3::text[]) ON CONFLICT DO NOTHING RETURNING name)
		INSERT INTO tool_lexicon SELECT name FROM added ORDER BY name ON CONFLICT DO NOTHING`, e.serverID, e.id, names)
	return err
}

// withTools returns the condition on servers s that one endpoint's tool names
// match all the patterns; "" if one of them matches no tool at all.
//
// Postgres cannot tell how common a word is, and a wrong guess costs seconds. So
// the words are counted first, and ARRAY and OFFSET 0 leave it no choice of plan.
func (s *Store) withTools(ctx context.Context, b *bindings, patterns []string) (string, error) {
	rarest, fewest := 0, manyTools
	for i, pattern := range patterns {
		var ask bindings
		// OFFSET 0 makes it a lookup for each name, which the limit can cut short.
		sql := `SELECT count(*) FROM (SELECT FROM tool_lexicon l, LATERAL (SELECT FROM tool_names WHERE name = l.name OFFSET 0) t
			WHERE l.name LIKE ` + ask.bind(pattern) + ` LIMIT ` + ask.bind(fewest) + `) found`
		tools, err := one(ctx, s.pool, pgx.RowTo[int], sql, ask.replanned()...)
		if err != nil || tools == 0 {
			return "", err
		}
		if tools < fewest {
			rarest, fewest = i, tools
		}
	}
	var others string
	for i, pattern := range patterns {
		if i != rarest {
			others += ` AND EXISTS (SELECT FROM tool_names WHERE server_id = t.server_id AND endpoint_id = t.endpoint_id
				AND name LIKE ` + b.bind(pattern) + ` OFFSET 0)`
		}
	}
	holds := `name LIKE ` + b.bind(patterns[rarest])
	if fewest < manyTools {
		return `s.id = ANY(ARRAY(SELECT server_id FROM tool_names t
			WHERE name = ANY(ARRAY(SELECT name FROM tool_lexicon WHERE ` + holds + `))` + others + `))`, nil
	}
	return `EXISTS (SELECT FROM tool_names t WHERE server_id = s.id AND ` + holds + others + ` OFFSET 0)`, nil
}

// ToolsNamed returns, by server, up to five lower-cased names of its tools that
// hold one of the words of a search.
func (s *Store) ToolsNamed(ctx context.Context, servers []int64, text string) (map[int64][]string, error) {
	var (
		server int64
		names  []string
	)
	found := map[int64][]string{}
	rows, _ := s.pool.Query(ctx, `SELECT server_id, (array_agg(DISTINCT name))[:5] FROM tool_names
		WHERE server_id = ANY($1) AND name LIKE ANY($2) GROUP BY 1`, servers, searchPatterns(text)) // the rows carry the error too
	_, err := pgx.ForEachRow(rows, []any{&server, &names}, func() error {
		found[server], names = names, nil
		return nil
	})
	return found, err
}
