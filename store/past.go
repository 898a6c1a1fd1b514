package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/decide"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// Run is an unbroken series of visits that gave one status, list and protocol.
type Run struct {
	Status      Status
	Detail      string
	Protocol    *string
	From, Until time.Time // its first and last visit
	Retracted   bool
}

// Moment is what the record says of an endpoint at one time.
type Moment struct {
	Listed bool
	// Run is the last that had begun, and Read the last good one; either may be nil.
	Run, Read *Run
	// Tools are those of Read; nil if there is none, or it was retracted.
	Tools  *toolset.List
	Digest *string
	Card   *KeptCard
}

// KeptCard is a server card as it was served. Raw is nil once it is retracted.
type KeptCard struct {
	URL string
	Raw json.RawMessage
}

// EndOfTime is later than anything in the record, whatever the clocks that wrote it.
var EndOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func orEndOfTime(t time.Time) time.Time {
	if t.IsZero() {
		return EndOfTime
	}
	return t
}

const runColumns = `status, detail, protocol, from_at, until_at, retracted`

// listedAt is the condition that endpoint $1 stood in its server's entry at $2.
const listedAt = `EXISTS (SELECT FROM listings WHERE endpoint_id = $1 AND from_at <= $2 AND (until_at IS NULL OR until_at > $2))`

// EndpointMoment returns an endpoint's state at a time, from one view of the record.
func (s *Store) EndpointMoment(ctx context.Context, endpoint int64, at time.Time) (m Moment, err error) {
	err = s.inReadTx(ctx, func(tx pgx.Tx) error {
		var (
			list  *int64
			batch pgx.Batch
		)
		const newest = ` WHERE endpoint_id = $1 AND from_at <= $2 `
		const first = ` ORDER BY from_at DESC, id DESC LIMIT 1`
		// optional scans a row that need not exist, and calls found if it does.
		optional := func(sql string, found func(), into ...any) {
			batch.Queue(sql, endpoint, at).QueryRow(func(row pgx.Row) error {
				err := row.Scan(into...)
				if err == nil {
					found()
				} else if errors.Is(err, pgx.ErrNoRows) {
					return nil
				}
				return err
			})
		}
		var (
			run, read Run
			card      KeptCard
		)
		optional(`SELECT WHERE `+listedAt, func() { m.Listed = true })
		optional(`SELECT `+runColumns+` FROM observations`+newest+first, func() { m.Run = &run },
			&run.Status, &run.Detail, &run.Protocol, &run.From, &run.Until, &run.Retracted)
		optional(`SELECT `+runColumns+`, list_id, (SELECT digest FROM lists WHERE id = list_id) FROM observations`+newest+`AND status = 'ok'`+first,
			func() { m.Read = &read }, &read.Status, &read.Detail, &read.Protocol, &read.From, &read.Until, &read.Retracted, &list, &m.Digest)
		optional(`SELECT url, (SELECT b.body FROM blobs b WHERE b.hash = c.body) FROM cards c`+newest+`AND (ended_at IS NULL OR ended_at > $2)`+first,
			func() { m.Card = &card }, &card.URL, (*[]byte)(&card.Raw))
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil || list == nil || read.Retracted {
			return err
		}
		m.Tools, err = loadList(ctx, tx, *list)
		return err
	})
	return m, err
}

// WasListed reports whether a URL stood in a server's entry at a time.
func (s *Store) WasListed(ctx context.Context, server, url string, at time.Time) (bool, error) {
	return one(ctx, s.pool, pgx.RowTo[bool], `SELECT EXISTS (
		SELECT FROM servers s JOIN endpoints e ON e.server_id = s.id JOIN listings l ON l.endpoint_id = e.id
		WHERE s.name = $1 AND e.url = $2 AND l.from_at <= $3 AND (l.until_at IS NULL OR l.until_at > $3))`, server, url, at)
}

// LeadingEndpoint returns the endpoint that best stands for a server at a time:
// one that was listed then, and of those one that had been read, if any had.
func (s *Store) LeadingEndpoint(ctx context.Context, server int64, at time.Time) (int64, error) {
	return one(ctx, s.pool, pgx.RowTo[int64], `
		SELECT e.id FROM endpoints e
		LEFT JOIN LATERAL (SELECT bool_or(until_at IS NULL OR until_at > $2) AS listed, max(until_at) AS dropped
			FROM listings WHERE endpoint_id = e.id AND from_at <= $2) l ON true
		WHERE e.server_id = $1
		ORDER BY l.listed DESC NULLS LAST, CASE WHEN NOT l.listed THEN l.dropped END DESC,
			EXISTS (SELECT FROM observations WHERE endpoint_id = e.id AND status = 'ok' AND from_at <= $2) DESC,
			e.status = 'ok' DESC, e.id
		LIMIT 1`, server, at)
}

// EndpointRuns returns the newest of an endpoint's runs that touch a period,
// without their details and protocols.
func (s *Store) EndpointRuns(ctx context.Context, endpoint int64, from, until time.Time, limit int) ([]Run, error) {
	return collect(ctx, s.pool, pgx.RowToStructByPos[Run], `
		SELECT status, '', NULL, from_at, until_at, retracted FROM observations
		WHERE endpoint_id = $1 AND until_at >= $2 AND from_at <= $3
			AND from_at >= coalesce((SELECT max(from_at) FROM observations WHERE endpoint_id = $1 AND from_at < $2), $2)
		ORDER BY from_at DESC LIMIT $4`, endpoint, from, until, limit)
}

// ListVersion is the first sighting of a tool list that differs from the one before.
type ListVersion struct {
	At    time.Time
	Tools int
}

// ListVersions returns the newest versions of the lists of some endpoints, newest first.
func (s *Store) ListVersions(ctx context.Context, endpoints []int64, limit int) ([]ListVersion, error) {
	return collect(ctx, s.pool, pgx.RowToStructByPos[ListVersion], `
		SELECT from_at, (SELECT tools FROM lists WHERE id = list_id) FROM (
			SELECT from_at, list_id, lag(list_id) OVER (PARTITION BY endpoint_id ORDER BY from_at, id) AS earlier
			FROM observations WHERE endpoint_id = ANY($1) AND list_id IS NOT NULL AND NOT retracted) o
		WHERE list_id IS DISTINCT FROM earlier ORDER BY from_at DESC LIMIT $2`, endpoints, limit)
}

// EndpointGreeting returns the server info and the instructions of an endpoint's
// last good read, as served; nil where it gave none.
func (s *Store) EndpointGreeting(ctx context.Context, endpoint int64) (info, instructions json.RawMessage, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT (SELECT body FROM blobs WHERE hash = server_info), (SELECT body FROM blobs WHERE hash = instructions)
		FROM endpoints WHERE id = $1`, endpoint).Scan((*[]byte)(&info), (*[]byte)(&instructions))
	return info, decide.StatedInstructions(instructions), err
}

// ListsAround returns the tool lists before and after a change. Either is nil
// where the change has none, and both are once it is retracted.
func (s *Store) ListsAround(ctx context.Context, seq int64) (before, after *toolset.List, err error) {
	var ids [2]*int64
	err = s.pool.QueryRow(ctx, `SELECT before_list, after_list FROM changes WHERE seq = $1 AND NOT retracted`, seq).Scan(&ids[0], &ids[1])
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil, nil
	}
	if err == nil && ids[0] != nil {
		before, err = loadList(ctx, s.pool, *ids[0])
	}
	if err == nil && ids[1] != nil {
		after, err = loadList(ctx, s.pool, *ids[1])
	}
	return before, after, err
}
