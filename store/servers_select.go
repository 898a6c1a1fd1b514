package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/record/decide"
)

// SelectServers returns the servers, listed or not, that a selector picks. An
// empty selector picks none.
func (s *Store) SelectServers(ctx context.Context, selector record.Selector) (record.Selection, error) {
	matches, err := s.matchNames(ctx, selector)
	if err != nil {
		return record.Selection{}, err
	}
	return decide.Select(selector, matches), nil
}

// matchNames returns the names that each element of a selector matches without regard to case.
func (s *Store) matchNames(ctx context.Context, selector record.Selector) ([][]string, error) {
	matches := make([][]string, len(selector))
	var statements pgx.Batch
	for i, element := range selector {
		condition, value := `lower(name) = lower($1 COLLATE "C")`, storable(element)
		if record.IsPattern(element) {
			condition, value = `lower(name) LIKE lower($1 COLLATE "C")`, likePattern.Replace(value)
		}
		statements.Queue(`SELECT ARRAY(SELECT name FROM servers WHERE `+condition+` ORDER BY name)`, value).
			QueryRow(func(row pgx.Row) error { return row.Scan(&matches[i]) })
	}
	return matches, s.pool.SendBatch(ctx, &statements).Close()
}
