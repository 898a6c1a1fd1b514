package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// ListedEndpoints returns, for each of some times, the ids of the endpoints that stood in a server's entry then.
func (s *Store) ListedEndpoints(ctx context.Context, server int64, times ...time.Time) ([][]int64, error) {
	return collect(ctx, s.pool, pgx.RowTo[[]int64], `
		SELECT ARRAY(SELECT e.id FROM endpoints e JOIN listings l ON l.endpoint_id = e.id
			WHERE e.server_id = $1 AND l.from_at <= t.at AND (l.until_at IS NULL OR l.until_at > t.at) ORDER BY e.id)
		FROM unnest($2::timestamptz[]) WITH ORDINALITY AS t (at, n) ORDER BY n`, server, times)
}

// InstructionsAt returns the instructions of an endpoint's last good read by a
// time, as served; nil if it gave none. known is false if it gave some whose
// text the record does not hold.
func (s *Store) InstructionsAt(ctx context.Context, endpoint int64, at time.Time) (text json.RawMessage, known bool, err error) {
	text, err = one(ctx, s.pool, pgx.RowTo[[]byte], `
		SELECT (SELECT b.body FROM blobs b WHERE b.hash = i.body) FROM instructions i
		WHERE endpoint_id = $1 AND from_at <= $2 AND (ended_at IS NULL OR ended_at > $2) ORDER BY id DESC LIMIT 1`, endpoint, at)
	if errors.Is(err, ErrNotFound) {
		return nil, true, nil
	}
	return text, text != nil, err
}
