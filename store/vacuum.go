package store

import (
	"context"
)

// manyRows is how many new rows make the planner's statistics worth renewing at
// once, ahead of autovacuum.
const manyRows = 1000

// Tidy gives back the space of a closed sweep's jobs and dead rows, so that the
// next sweep fits where this one did. It waits for no other session, and leaves
// the little that a small sweep uses to autovacuum.
func (s *Store) Tidy(ctx context.Context, w *Sweep) error {
	const smallSweep = 50
	if w.Visited()+w.Deferred < smallSweep {
		return nil
	}
	statements := []string{
		// The queue is all but empty now, so rewriting it takes a moment. Nothing else shrinks its indexes.
		`VACUUM (FULL, SKIP_LOCKED) river_job`,
		`VACUUM (SKIP_LOCKED) endpoints, observations, verdicts, cards, hosts, robots_files`,
	}
	if w.Changes >= manyRows {
		statements = append(statements, `ANALYZE (SKIP_LOCKED) endpoints, observations, verdicts, cards, lists, tool_lexicon, changes`,
			`VACUUM (ANALYZE, SKIP_LOCKED) tool_names`)
	}
	for _, statement := range statements {
		if _, err := s.pool.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
