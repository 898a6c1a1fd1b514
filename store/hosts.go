package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// HostWork is what is to be visited on one host now.
type HostWork struct {
	ID   int64
	Name string // empty for the endpoints that cannot be dialled
	// PausedUntil comes from a Retry-After, NextVisitAt from a Crawl-delay.
	PausedUntil, NextVisitAt time.Time
	// Sweep is the one that is being read; nil between sweeps.
	Sweep *Sweep
	// Endpoints are in the order in which to visit them: those that someone asked
	// for, those deferred last time, then those that have waited longest.
	Endpoints []*DueEndpoint
	// Documents are the URLs for which Document has a copy.
	Documents []string
}

// DueEndpoint is an endpoint that awaits a visit, with what its visit needs to know.
type DueEndpoint struct {
	Target    string // the URL to dial
	Missing   string // its variables that have no default
	Transport string
	Memo      string
	// Status is that of its last visit. LastReadAt is zero if it was never read.
	Status     Status
	LastReadAt time.Time
	// Requested is set if someone asked for this visit.
	Requested bool
	// CardURL is where its card was found; empty if it has none.
	CardURL string
	// CardLookedAt is when a card was last looked for, and CardKnown whether that gave an answer.
	CardLookedAt time.Time
	CardKnown    bool

	state state
}

type hostRequest struct {
	id  int64
	now time.Time
}

// betweenSweeps is the condition on endpoints e that do not wait for a sweep, at a time.
func betweenSweeps(at string) string {
	return `(e.status <> 'delisted' AND e.pace <> 'sweep' AND e.due_at <= ` + at + `)`
}

// HostWork returns what is due on a host: what someone asked for, and the open
// sweep's share or, if there is none, what has fallen due by now.
func (s *Store) HostWork(ctx context.Context, host int64, now time.Time) (*HostWork, error) {
	return s.hostLoads.do(ctx, hostRequest{id: host, now: now})
}

func (s *Store) loadHosts(ctx context.Context, requests []hostRequest) ([]*HostWork, error) {
	sweep, err := s.readingSweep(ctx)
	if err != nil {
		return nil, err
	}
	window := &Sweep{DueBy: requests[len(requests)-1].now}
	if sweep != nil {
		window = sweep
	}
	ids, works := make([]int64, len(requests)), make([]*HostWork, len(requests))
	byID := make(map[int64]*HostWork, len(requests))
	for i, request := range requests {
		if byID[request.id] == nil {
			byID[request.id] = &HostWork{ID: request.id, Sweep: sweep}
		}
		ids[i], works[i] = request.id, byID[request.id]
	}

	var statements pgx.Batch
	statements.Queue(`SELECT id, name, paused_until, next_visit_at, ARRAY(SELECT url FROM documents WHERE host_id = h.id)
		FROM hosts h WHERE id = ANY($1)`, ids).Query(func(rows pgx.Rows) error {
		var (
			id           int64
			name         string
			paused, next *time.Time
			documents    []string
		)
		_, err := pgx.ForEachRow(rows, []any{&id, &name, &paused, &next, &documents}, func() error {
			w := byID[id]
			w.Name, w.PausedUntil, w.NextVisitAt, w.Documents = name, orZero(paused), orZero(next), documents
			return nil
		})
		return err
	})
	statements.Queue(selectStates+`WHERE e.host_id = ANY($4)
		AND (e.requested_at IS NOT NULL OR CASE WHEN $1::bigint = 0 THEN `+betweenSweeps("$3")+` ELSE `+outstanding+` END)
		ORDER BY e.requested_at IS NULL, NOT e.deferred, e.checked_at NULLS FIRST, e.id`,
		append(window.dueArgs(), ids)...).Query(func(rows pgx.Rows) error {
		states, err := pgx.CollectRows(rows, scanState)
		for _, e := range states {
			byID[e.hostID].Endpoints = append(byID[e.hostID].Endpoints, &DueEndpoint{
				Target: e.Target, Missing: e.missing, Transport: e.transport, Memo: e.Memo, Requested: e.requestedAt != nil,
				Status: e.Status, LastReadAt: orZero(e.LastReadAt),
				CardURL: orZero(e.cardURL), CardLookedAt: orZero(e.CardLookedAt),
				CardKnown: orZero(e.CardKnownAt).Equal(orZero(e.CardLookedAt)), state: e,
			})
		}
		return err
	})
	return works, s.pool.SendBatch(ctx, &statements).Close()
}

// PauseHost stops requests to a host name, listed or not, in every process.
func (s *Store) PauseHost(ctx context.Context, name string, until time.Time) error {
	_, err := s.pool.Exec(ctx, `
		WITH paused AS (
			INSERT INTO hosts (name, paused_until) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET paused_until = greatest(hosts.paused_until, $2))
		SELECT pg_notify($3, $4)`, storable(name), until, pauseChannel, fmt.Sprintf("%d %s", until.UnixMicro(), storable(name)))
	return err
}

// SpaceVisits notes when a host's Crawl-delay lets its next visit begin.
func (s *Store) SpaceVisits(ctx context.Context, host int64, next time.Time) error {
	_, err := s.pool.Exec(ctx, `UPDATE hosts SET next_visit_at = $2 WHERE id = $1`, host, next)
	return err
}

// RecheckInterval is how often one host may be checked again on request.
const RecheckInterval = 5 * time.Minute

// RequestRecheck queues a listed endpoint at once, with a fresh robots.txt. If
// its host was asked for within RecheckInterval, or is paused, it queues nothing
// and returns when to try again. It returns ErrNotFound for an endpoint that is
// not listed.
func (s *Store) RequestRecheck(ctx context.Context, endpoint int64, now time.Time) (retryAt time.Time, err error) {
	err = s.inTx(ctx, func(tx pgx.Tx) error {
		var (
			host int64
			free *time.Time
		)
		err := tx.QueryRow(ctx, `
			SELECT h.id, greatest(h.rechecked_at + $2::interval, h.paused_until) FROM endpoints e JOIN hosts h ON h.id = e.host_id
			WHERE e.id = $1 AND e.status <> 'delisted' FOR NO KEY UPDATE OF h`, endpoint, RecheckInterval).Scan(&host, &free)
		if errors.Is(err, pgx.ErrNoRows) {
			return ErrNotFound
		}
		if err != nil || orZero(free).After(now) {
			retryAt = orZero(free)
			return err
		}
		var statements pgx.Batch
		statements.Queue(`UPDATE hosts SET rechecked_at = $2 WHERE id = $1`, host, now)
		statements.Queue(`UPDATE endpoints SET requested_at = $2
			WHERE host_id = $3 AND status <> 'delisted' AND target = (SELECT target FROM endpoints WHERE id = $1)`, endpoint, now, host)
		statements.Queue(`UPDATE river_job SET priority = $2 WHERE kind = $3 AND state = 'available' AND args @> $1`,
			HostJob{Host: host}, priorityFirst, HostJob{}.Kind())
		if err := tx.SendBatch(ctx, &statements).Close(); err != nil {
			return err
		}
		_, err = s.jobs.InsertTx(ctx, tx, HostJob{Host: host}, hostJobOptions(priorityFirst))
		return err
	})
	return retryAt, err
}
