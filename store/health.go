package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// QueueDepth returns how many jobs of each queue are waiting or running, by
// queue and then by River's state.
func (s *Store) QueueDepth(ctx context.Context) ([]JobCount, error) {
	return collect(ctx, s.pool, pgx.RowToStructByPos[JobCount], `SELECT queue, state::text, count(*) FROM river_job
		WHERE state IN ('available', 'pending', 'retryable', 'running', 'scheduled') GROUP BY 1, 2 ORDER BY 1, 2`)
}

// JobCount is how many jobs of one queue are in one state.
type JobCount struct {
	Queue, State string
	Jobs         int
}

// FirstSweep returns the oldest sweep; nil if there is none.
func (s *Store) FirstSweep(ctx context.Context) (*Sweep, error) {
	return s.sweepWhere(ctx, `id = (SELECT min(id) FROM sweeps)`)
}
