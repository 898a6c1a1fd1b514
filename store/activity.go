package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// Revision is cheap to read, and differs after any change, retraction, or step
// of a sweep. Between those, visits may still alter an endpoint's status.
type Revision struct {
	Seq, Retracted, Sweep int64
	State                 SweepState
}

// Revision returns the record's present revision.
func (s *Store) Revision(ctx context.Context) (Revision, error) {
	return one(ctx, s.pool, pgx.RowToStructByPos[Revision], `
		SELECT seq, (SELECT count(*) FROM changes WHERE retracted), coalesce(w.id, 0), coalesce(w.state, '')
		FROM log_head LEFT JOIN (SELECT id, state FROM sweeps ORDER BY id DESC LIMIT 1) w ON true`)
}

// LastPullingSweep returns the newest sweep that has ended, leaving aside the
// small ones that only read what fell due; nil if there is none.
func (s *Store) LastPullingSweep(ctx context.Context) (*Sweep, error) {
	return s.sweepWhere(ctx, `ended_at IS NOT NULL AND (scope <> 'due' OR pulls NOT IN ('[]', 'null'))`)
}

// DayCount is how many changes of one kind and severity a UTC day holds.
type DayCount struct {
	Day      time.Time
	Kind     Kind
	Severity toolset.Severity
	Changes  int
}

const selectDayCounts = `SELECT day, kind, severity, changes FROM change_days WHERE day BETWEEN $1 AND $2 ORDER BY 1, 2, 3`

// CountByDay returns the counts of the days from first to last, in order.
func (s *Store) CountByDay(ctx context.Context, first, last time.Time) ([]DayCount, error) {
	return collect(ctx, s.pool, pgx.RowToStructByPos[DayCount], selectDayCounts, first.UTC(), last.UTC())
}

// SeqBefore returns the last change made before a time; 0 if there is none.
func (s *Store) SeqBefore(ctx context.Context, at time.Time) (int64, error) {
	return one(ctx, s.pool, pgx.RowTo[int64],
		`SELECT coalesce((SELECT seq FROM changes WHERE at < $1 ORDER BY at DESC, seq DESC LIMIT 1), 0)`, at)
}

// ServerDay is how many changes of one severity a server made on a UTC day.
type ServerDay struct {
	Day      time.Time
	Severity toolset.Severity
	Changes  int
	Flagged  bool
}

// ServerDays counts a server's changes between two times, both included.
func (s *Store) ServerDays(ctx context.Context, server int64, from, until time.Time) ([]ServerDay, error) {
	after, err := s.SeqBefore(ctx, from)
	if err != nil {
		return nil, err
	}
	var b bindings
	sql := `SELECT (at AT TIME ZONE 'UTC')::date, severity, count(*), bool_or(flags <> '{}') FROM changes
		WHERE server_id = ` + b.bind(server) + ` AND seq > ` + b.bind(after) + ` AND at <= ` + b.bind(until) + ` GROUP BY 1, 2 ORDER BY 1, 2`
	return collect(ctx, s.pool, pgx.RowToStructByPos[ServerDay], sql, b.replanned()...)
}
