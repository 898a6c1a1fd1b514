package store

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// EndpointsAt returns the endpoints that are listed as url, or dialled as target
// on host: listed ones first, and then the last read first.
func (s *Store) EndpointsAt(ctx context.Context, url, target, host string) ([]Endpoint, error) {
	where, args := `e.url = $1 OR e.target = $2`, []any{storable(url), storable(target)}
	// Only the entry knows the host that a variable leads to, so no index finds such a URL.
	if !strings.Contains(url, "{") {
		where = `(` + where + `) AND ` + onHost("$3")
		args = append(args, storable(host))
	}
	return collect(ctx, s.pool, scanEndpoint, selectEndpoints+`WHERE `+where+`
		ORDER BY e.status = 'delisted', e.last_read_at DESC NULLS LAST, e.id`, args...)
}

// ListPeriod is a time in which every good read of an endpoint gave one tool
// list. From and Until are the first and the last of those reads.
type ListPeriod struct {
	ID           int64     `json:"id"`
	From         time.Time `json:"from"`
	Until        time.Time `json:"until"`
	Reads        int       `json:"reads"`
	Count        *int      `json:"count"`
	Digest       *string   `json:"digest"`
	ExtrasDigest *string   `json:"extras_digest"`
	// Current is set on the period of the last good read.
	Current   bool   `json:"current"`
	Retracted bool   `json:"retracted"`
	List      *int64 `json:"-"`
}

// PeriodFilter narrows ListPeriods. A zero field asks for nothing.
type PeriodFilter struct {
	// MaxID and BegunBy are inclusive bounds on ID and From.
	MaxID   int64
	BegunBy time.Time
	Digest  string
}

// ListPeriods returns up to limit of an endpoint's periods, newest first.
func (s *Store) ListPeriods(ctx context.Context, endpoint int64, f PeriodFilter, limit int) ([]ListPeriod, error) {
	return collect(ctx, s.pool, pgx.RowToStructByPos[ListPeriod], `
		WITH good AS (
			SELECT id, list_id, retracted, from_at, until_at, reads,
				row_number() OVER (ORDER BY id) - row_number() OVER (PARTITION BY list_id, retracted ORDER BY id) AS run
			FROM observations WHERE endpoint_id = $1 AND status = 'ok'
		), periods AS (
			SELECT min(id) AS id, list_id, retracted, min(from_at) AS from_at, max(until_at) AS until_at, sum(reads) AS reads,
				min(id) = max(min(id)) OVER () AS current
			FROM good GROUP BY list_id, retracted, run
		)
		SELECT p.id, p.from_at, p.until_at, p.reads, l.tools, l.digest, l.extras_digest, p.current, p.retracted, l.id
		FROM periods p LEFT JOIN lists l ON l.id = p.list_id
		WHERE ($2::bigint IS NULL OR p.id <= $2) AND ($3::timestamptz IS NULL OR p.from_at <= $3) AND ($4::text IS NULL OR l.digest = $4)
		ORDER BY p.id DESC LIMIT $5`, endpoint, nullable(f.MaxID), nullable(f.BegunBy), nullable(storable(f.Digest)), limit)
}

// PeriodTools returns a period's definitions as they were served, in order; or
// ErrNotFound if they were retracted.
func (s *Store) PeriodTools(ctx context.Context, p ListPeriod) ([]json.RawMessage, error) {
	if p.Retracted || p.List == nil {
		return nil, ErrNotFound
	}
	return listDefinitions(ctx, s.pool, *p.List)
}
