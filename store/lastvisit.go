package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// LastVisitAt returns, in UTC, the time of the latest visit to any endpoint; the
// Unix epoch if there was none. It reads every endpoint's row.
func (s *Store) LastVisitAt(ctx context.Context) (time.Time, error) {
	at, err := one(ctx, s.pool, pgx.RowTo[time.Time], `SELECT coalesce(max(checked_at), 'epoch') FROM endpoints`)
	return at.UTC(), err
}
