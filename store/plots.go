package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// RecordMark is a cheap sign of how far the record has come. Figures counted
// under an equal mark differ only by visits that logged no change.
type RecordMark struct {
	Seq, Sweep int64
	SweepState SweepState
	// Agent is the latest sweep's; empty if there is none.
	Agent string
	// Endpoints is at least the number of endpoints.
	Endpoints int64
}

// RecordMark returns the record's mark.
func (s *Store) RecordMark(ctx context.Context) (RecordMark, error) {
	return one(ctx, s.pool, pgx.RowToStructByPos[RecordMark], `
		SELECT seq, coalesce(w.id, 0), coalesce(w.state, ''), coalesce(w.settings ->> 'agent', ''), (SELECT coalesce(max(id), 0) FROM endpoints)
		FROM log_head LEFT JOIN (SELECT * FROM sweeps ORDER BY id DESC LIMIT 1) w ON true`)
}

// DailyChanges is a DayCount.
type DailyChanges DayCount

// ChangesByDay returns the whole log's counts, oldest first.
func (s *Store) ChangesByDay(ctx context.Context) ([]DailyChanges, error) {
	return collect(ctx, s.pool, pgx.RowToStructByPos[DailyChanges], selectDayCounts, time.Time{}, EndOfTime)
}

// RefusingRule is a robots.txt rule, and how many endpoints and hosts it keeps us from.
type RefusingRule struct {
	Rule             string
	Endpoints, Hosts int
}

// RefusingRules returns the rules that refuse the most endpoints now, commonest first.
func (s *Store) RefusingRules(ctx context.Context, limit int) ([]RefusingRule, error) {
	return collect(ctx, s.pool, pgx.RowToStructByPos[RefusingRule], `
		SELECT v.rule COLLATE "C", count(*), count(DISTINCT e.host_id) FROM endpoints e JOIN verdicts v ON v.id = e.verdict_id
		WHERE e.status = 'robots-disallowed' AND v.rule IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT $1`, limit)
}
