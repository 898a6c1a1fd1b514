package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// RetractionTimes returns when each tombstone among the changes was retracted, by seq.
func (s *Store) RetractionTimes(ctx context.Context, changes []Change) (map[int64]time.Time, error) {
	var seqs []int64
	for _, c := range changes {
		if c.Retracted {
			seqs = append(seqs, c.Seq)
		}
	}
	times := map[int64]time.Time{}
	if len(seqs) == 0 {
		return times, nil
	}
	type tombstone struct {
		Seq int64
		At  time.Time
	}
	found, err := collect(ctx, s.pool, pgx.RowToStructByPos[tombstone],
		`SELECT seq, at FROM retractions, unnest(changes) seq WHERE changes && $1 AND seq = ANY($1)`, seqs)
	for _, t := range found {
		times[t.Seq] = t.At.UTC()
	}
	return times, err
}
