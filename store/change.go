package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/decide"
)

func texts[S ~string](values []S) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = string(v)
	}
	return out
}

// changeColumns is what scanChange reads, from changes c.
const changeColumns = `c.seq, c.at, c.previous_at, c.server, c.endpoint, c.kind, c.severity, c.flags, c.summary,
	c.before, c.after, c.repeats, c.classifier, c.imported, c.retracted, c.details, c.content_hash`

func scanChange(row pgx.CollectableRow) (c Change, err error) {
	err = row.Scan(&c.Seq, &c.At, &c.PreviousAt, &c.Server, &c.Endpoint, &c.Kind, &c.Severity, &c.Flags, &c.Summary,
		&c.Before, &c.After, &c.Repeats, &c.Classifier, &c.Imported, &c.Retracted, (*[]byte)(&c.Details), &c.ContentHash)
	return c, err
}

// Change returns the change numbered seq, or ErrNotFound.
func (s *Store) Change(ctx context.Context, seq int64) (Change, error) {
	return one(ctx, s.pool, scanChange, `SELECT `+changeColumns+` FROM changes c WHERE seq = $1`, seq)
}

// ChangesAfter returns the first limit changes that follow seq after, in order.
// A reader that resumes after the last one it got misses nothing.
func (s *Store) ChangesAfter(ctx context.Context, after int64, limit int) ([]Change, error) {
	return collect(ctx, s.pool, scanChange,
		`SELECT `+changeColumns+` FROM changes c WHERE seq > $1 ORDER BY seq LIMIT $2`, after, limit)
}

// loggedChanges returns an endpoint's changes since a time that can repeat, oldest first.
func loggedChanges(ctx context.Context, q querier, endpoint int64, since time.Time) ([]decide.LoggedChange, error) {
	return collect(ctx, q, pgx.RowToStructByPos[decide.LoggedChange], `SELECT seq, at, kind, identity, after FROM changes
		WHERE endpoint_id = $1 AND at >= $2 AND identity IS NOT NULL ORDER BY at, seq`, endpoint, since)
}
