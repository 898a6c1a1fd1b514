package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// LogKey returns the public key of the log; "" if it has none yet.
func (s *Store) LogKey(ctx context.Context) (string, error) {
	return one(ctx, s.pool, pgx.RowTo[string], `SELECT coalesce(log_key, '') FROM installation`)
}

// SetLogKey stores the public key that choose returns, given the stored one.
// Across all processes, one call of choose runs at a time.
func (s *Store) SetLogKey(ctx context.Context, choose func(stored string) (string, error)) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		key, err := one(ctx, tx, pgx.RowTo[string], `SELECT coalesce(log_key, '') FROM installation FOR UPDATE`)
		if err != nil {
			return err
		}
		if key, err = choose(key); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `UPDATE installation SET log_key = $1`, key)
		return err
	})
}

// FeedSalt returns what sets this installation's feed ids apart. It never
// changes, and is "" for a record that the first release began.
func (s *Store) FeedSalt(ctx context.Context) (string, error) {
	return one(ctx, s.pool, pgx.RowTo[string], `SELECT feed_salt FROM installation`)
}
