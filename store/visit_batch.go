package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/record/decide"
)

// smallVisit is the size, in bytes, up to which a first visit may join a batch.
const smallVisit = 128 << 10

// recordInBatch decides a visit from the state that its job loaded, and uses a batched commit. It
// does so for a first visit, and for one with the same read as the last that costs its host's budget
// nothing. It reports false for any other, if the row has changed since, or if the batch failed,
// perhaps because of another visit in it.
func (s *Store) recordInBatch(ctx context.Context, v *decide.HashedVisit, due *DueEndpoint, sweep int64, plan func(record.History) record.Next) (saved bool) {
	e := due.state
	first := !e.visited && e.movedFrom == nil && v.Size <= smallVisit
	// A document that differs is compared beside the stored list, and only recordLocked bounds how many are loaded at once.
	repeated := e.SameRead(v) && e.Precedes(v) && (e.SameDocuments(v) || !e.HasList && v.Size <= smallVisit)
	if !first && !repeated {
		return false
	}
	if d, err := due.decide(ctx, s.pool, e, v, sweep, plan); err == nil && !d.outcome.Charged(e.State) {
		saved, _ = s.visits.do(ctx, d)
	}
	return saved
}

// saveVisits writes, in one transaction, those visits whose endpoints are as they were loaded.
func (s *Store) saveVisits(ctx context.Context, visits []*decidedVisit) ([]bool, error) {
	saved, ids := make([]bool, len(visits)), make([]int64, len(visits))
	for i, d := range visits {
		ids[i] = d.state.id
	}
	return saved, pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		versions, err := collectMap[int64, uint32](ctx, tx, `SELECT id, xmin FROM endpoints WHERE id = ANY($1) ORDER BY id FOR UPDATE`, ids)
		if err != nil {
			return err
		}
		var current []*decidedVisit
		for i, d := range visits {
			if saved[i] = versions[d.state.id] == d.state.version; saved[i] {
				current = append(current, d)
				delete(versions, d.state.id) // a second visit to it was decided without this one
			}
		}
		slices.SortStableFunc(current, func(a, b *decidedVisit) int { return a.visit.At.Compare(b.visit.At) })
		changes, err := writeVisits(ctx, tx, current...)
		if err != nil {
			return err
		}
		return s.appendToLog(ctx, tx, changes)
	})
}
