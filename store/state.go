package store

import (
	"bytes"
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Pace says what may start an endpoint's next visit.
type Pace string

// The paces.
const (
	PaceSweep Pace = "sweep" // the next sweep
	PaceSoon  Pace = "soon"  // its due time, or a sweep before that
	PaceRest  Pace = "rest"  // its due time; scheduled sweeps before that skip it
)

// Next is when an endpoint is visited again.
type Next struct {
	Pace Pace
	Due  time.Time
}

// History is what the schedule knows of an endpoint, the latest visit included.
type History struct {
	Status Status
	// Failures counts the visits in a row that neither read it nor were refused by a rule.
	Failures int
	// Unconfirmed is set while Status differs from the log's, and has been seen only once.
	Unconfirmed bool
	// SecondLastChange is when the last real change but one was seen; zero if there was none.
	SecondLastChange time.Time
}

// state is a row of endpoints; the migration describes its columns.
type state struct {
	id, serverID, hostID       int64
	version                    uint32 // the row's xmin, which any update moves
	server, url, target        string
	missing, transport         string
	status                     Status
	detail                     string
	checkedAt                  *time.Time
	observationID, verdictID   *int64
	lastReadAt                 *time.Time
	listID                     *int64
	protocol                   *string
	serverInfo, instructions   []byte
	memo                       string
	cardID                     *int64
	cardURL                    *string
	cardLookedAt, cardKnownAt  *time.Time
	streak                     int
	settled                    *Status
	settledAt, judgedAt        *time.Time
	refusalID, movedFrom       *int64
	readStamp, verdictStamp    []byte
	cardStamp                  []byte
	swept                      int64
	deferred                   bool
	next                       Next
	requestedAt                *time.Time
	failures                   int
	changedAt, changedBeforeAt *time.Time
}

const (
	stateColumns = `e.id, e.xmin, e.server_id, e.host_id, (SELECT name FROM servers WHERE id = e.server_id),
		e.url, e.target, e.missing, e.transport, e.status, e.detail, e.checked_at, e.observation_id, e.verdict_id,
		e.last_read_at, e.list_id, e.protocol, e.server_info, e.instructions, e.memo,
		e.card_id, (SELECT url FROM cards WHERE id = e.card_id), e.card_looked_at, e.card_known_at,
		e.streak, e.settled, e.settled_at, e.refusal_id, e.judged_at, e.moved_from,
		e.read_stamp, e.verdict_stamp, e.card_stamp, e.swept, e.deferred, e.pace, e.due_at, e.requested_at,
		e.failures, e.changed_at, e.changed_before_at`
	selectStates = `SELECT ` + stateColumns + ` FROM endpoints e `
)

// fields returns the scan targets for stateColumns.
func (e *state) fields() []any {
	return []any{&e.id, &e.version, &e.serverID, &e.hostID, &e.server,
		&e.url, &e.target, &e.missing, &e.transport, &e.status, &e.detail, &e.checkedAt, &e.observationID, &e.verdictID,
		&e.lastReadAt, &e.listID, &e.protocol, &e.serverInfo, &e.instructions, &e.memo,
		&e.cardID, &e.cardURL, &e.cardLookedAt, &e.cardKnownAt,
		&e.streak, &e.settled, &e.settledAt, &e.refusalID, &e.judgedAt, &e.movedFrom,
		&e.readStamp, &e.verdictStamp, &e.cardStamp, &e.swept, &e.deferred, &e.next.Pace, &e.next.Due, &e.requestedAt,
		&e.failures, &e.changedAt, &e.changedBeforeAt}
}

func scanState(row pgx.CollectableRow) (e state, err error) {
	err = row.Scan(e.fields()...)
	return e, err
}

// draft starts a change of this endpoint.
func (e *state) draft(kind Kind, at time.Time, previous *time.Time) *draft {
	return &draft{
		Change:   Change{At: at, PreviousAt: previous, Server: e.server, Endpoint: new(e.url), Kind: kind},
		serverID: e.serverID, endpointID: new(e.id),
	}
}

// watched reports whether the log has the endpoint as one that we read.
func (e *state) watched() bool { return orZero(e.settled) == StatusOK && e.refusalID == nil }

func (e *state) sameRead(seen *sighting) bool { return bytes.Equal(e.readStamp, seen.readStamp) }

// matches reports whether a sighting is byte for byte what the last visit saw.
func (e *state) matches(seen *sighting) bool {
	return e.sameRead(seen) && bytes.Equal(e.verdictStamp, seen.verdictStamp) &&
		(!seen.cardKnown() || bytes.Equal(e.cardStamp, seen.cardStamp))
}

// advance moves the times and counts that every visit moves, new content or not.
func (e *state) advance(seen *sighting, sweep int64, requested bool, plan func(History) Next) {
	at := &seen.At
	if e.status != seen.Status {
		e.streak = 0
	}
	e.status, e.detail, e.checkedAt = seen.Status, storable(seen.Detail), at
	e.streak++
	e.failures++
	switch {
	case seen.Status == StatusOK:
		e.lastReadAt, e.failures = at, 0
	case seen.Status == StatusRobotsDisallowed:
		e.failures = 0
	case seen.Blameless:
		e.streak, e.failures = 0, 0
	}

	// An endpoint's first status is no change, and a refusal has changes of its own kind.
	// While one stands, it is no news that its robots.txt cannot be reached.
	unreached := seen.Status == StatusUnreachable || seen.Status == StatusRobotsUnreachable
	reachability := seen.Status != StatusRobotsDisallowed && (e.refusalID == nil || !unreached)
	if e.settled == nil && reachability && (seen.Status == StatusOK || e.streak >= 2) {
		e.settled = &seen.Status
	}
	if orZero(e.settled) == seen.Status {
		e.settledAt = at
	}
	if len(seen.Verdicts) > 0 {
		if own := seen.Verdicts[0]; seen.Status == StatusRobotsDisallowed || (own.Allowed && e.refusalID == nil) {
			e.judgedAt = &own.File.FetchedAt
		}
	}
	if seen.Card != nil {
		e.cardLookedAt = at
	}
	if seen.cardKnown() {
		e.cardKnownAt = at
	}

	e.swept, e.deferred = max(e.swept, sweep), false
	if requested {
		e.requestedAt = nil
	}
	e.next = plan(History{
		Status: e.status, Failures: e.failures, SecondLastChange: orZero(e.changedBeforeAt),
		Unconfirmed: reachability && e.settled != nil && *e.settled != e.status && e.streak < 2 && e.failures <= mixedFailures,
	})
}

// extension is an endpoint's state after a visit, and the open periods that the
// visit saw again.
type extension struct {
	state             state
	observation, card bool
	verdictKeys       [][]byte
	verdictFetches    []*time.Time // nil where the stored copy of the file is not the one just fetched
}

func (x *extension) extendVerdicts(verdicts []Verdict) {
	for _, v := range verdicts {
		x.verdictKeys, x.verdictFetches = append(x.verdictKeys, v.key), append(x.verdictFetches, &v.File.FetchedAt)
	}
}

// saveState writes an extension, unless the row has changed since it was read.
const saveState = `
	WITH e AS (
		UPDATE endpoints SET checked_at = $3, status = $4, detail = $5, observation_id = $6, verdict_id = $7,
			last_read_at = $8, list_id = $9, protocol = $10, server_info = $11, instructions = $12, memo = $13,
			card_id = $14, card_looked_at = $15, card_known_at = $16,
			streak = $17, settled = $18, settled_at = $19, refusal_id = $20, judged_at = $21, moved_from = $22,
			read_stamp = $23, verdict_stamp = $24, card_stamp = $25, swept = $26, deferred = false, pace = $27, due_at = $28,
			requested_at = $29, failures = $30, changed_at = $31, changed_before_at = $32
		WHERE id = $1 AND xmin = $2 RETURNING id
	), o AS (
		UPDATE observations SET reads = reads + 1, longest_gap = greatest(longest_gap, $3 - until_at), until_at = greatest(until_at, $3)
		WHERE $33 AND id = $6 AND EXISTS (SELECT FROM e)
	), c AS (
		UPDATE cards SET until_at = greatest(until_at, $3) WHERE $34 AND id = $14 AND EXISTS (SELECT FROM e)
	), v AS (
		UPDATE verdicts SET times = times + 1, until_at = greatest(until_at, $3),
			fetched_at = coalesce(($36::timestamptz[])[array_position($35::bytea[], key)], fetched_at)
		WHERE endpoint_id = $1 AND open AND key = ANY($35) AND EXISTS (SELECT FROM e)
	)
	SELECT EXISTS (SELECT FROM e)`

func (x *extension) args() []any {
	e := &x.state
	return []any{e.id, e.version, e.checkedAt, string(e.status), e.detail, e.observationID, e.verdictID,
		e.lastReadAt, e.listID, e.protocol, e.serverInfo, e.instructions, e.memo,
		e.cardID, e.cardLookedAt, e.cardKnownAt,
		e.streak, (*string)(e.settled), e.settledAt, e.refusalID, e.judgedAt, e.movedFrom,
		e.readStamp, e.verdictStamp, e.cardStamp, e.swept, string(e.next.Pace), e.next.Due,
		e.requestedAt, e.failures, e.changedAt, e.changedBeforeAt,
		x.observation, x.card, x.verdictKeys, x.verdictFetches}
}

// extendAll saves visits that saw nothing new, in one round trip and one commit.
func (s *Store) extendAll(ctx context.Context, extensions []extension) ([]bool, error) {
	saved := make([]bool, len(extensions))
	var statements pgx.Batch
	for i := range extensions {
		statements.Queue(saveState, extensions[i].args()...).QueryRow(func(row pgx.Row) error { return row.Scan(&saved[i]) })
	}
	return saved, s.pool.SendBatch(ctx, &statements).Close()
}
