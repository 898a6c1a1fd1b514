package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// A sweep is an outage of our own if, of at least outageHosts hosts that were
// not known to be down, outagePercent or more could not be reached at all.
const (
	outageHosts   = 10
	outagePercent = 90
)

// mixedFailures is how many failures in a row settle the status of an endpoint
// that we read, even if no two of them running are alike.
const mixedFailures = 3

// notReached is the SQL list of the statuses that a failure of our network gives.
const notReached = `('unreachable', 'robots-unreachable')`

// settleStatuses appends a status change for each endpoint whose new status has
// been seen twice in a row. After an outage it appends none, and the sweep's
// failures count neither as sightings nor towards backing off.
func (s *Store) settleStatuses(ctx context.Context, tx pgx.Tx, sweep int64, at time.Time) (outage bool, err error) {
	var hosts, down, blameless int
	if err := tx.QueryRow(ctx, `
		SELECT count(*), count(*) FILTER (WHERE down), count(*) FILTER (WHERE blameless) FROM (
			SELECT bool_and(status IN `+notReached+`) AS down, bool_and(streak = 0) AS blameless FROM endpoints
			WHERE swept = $1 AND NOT deferred AND coalesce(settled, '') NOT IN `+notReached+`
				AND NOT (streak > 2 AND status IN `+notReached+`) AND status NOT IN ('templated-url', 'invalid-url', 'private-address', 'delisted')
			GROUP BY host_id) h`, sweep).Scan(&hosts, &down, &blameless); err != nil {
		return false, err
	}
	if (hosts >= outageHosts && down*100 >= hosts*outagePercent) || (hosts > 0 && blameless == hosts) {
		_, err := tx.Exec(ctx, `
			UPDATE endpoints SET streak = 0, failures = greatest(failures - 1, 0), pace = 'sweep', due_at = $2
			WHERE swept = $1 AND NOT deferred AND status IN `+notReached, sweep, at)
		return true, err
	}

	confirmed, err := collect(ctx, tx, scanState, selectStates+`
		WHERE e.status <> e.settled AND e.status NOT IN ('robots-disallowed', 'pending', 'delisted')
			AND (e.streak >= 2 OR (e.streak = 1 AND e.settled = 'ok' AND e.failures >= $1))
			AND (e.refusal_id IS NULL OR e.status NOT IN `+notReached+`)
		ORDER BY e.id FOR UPDATE OF e`, mixedFailures)
	if err != nil {
		return false, err
	}
	drafts, ids := make([]*draft, len(confirmed)), make([]int64, len(confirmed))
	for i := range confirmed {
		breaking, err := newlyWalled(ctx, tx, &confirmed[i])
		if err != nil {
			return false, err
		}
		drafts[i], ids[i] = statusChange(&confirmed[i], at, breaking), confirmed[i].id
	}
	if _, err := tx.Exec(ctx, `UPDATE endpoints SET settled = status, settled_at = checked_at WHERE id = ANY($1)`, ids); err != nil {
		return false, err
	}
	return false, s.appendChanges(ctx, tx, drafts)
}

// newlyWalled reports whether an endpoint has gone behind sign-in or payment
// for the first time since it was last read.
func newlyWalled(ctx context.Context, tx pgx.Tx, e *state) (bool, error) {
	walls := []string{string(StatusAuthRequired), string(StatusPaymentRequired)}
	switch {
	case !slices.Contains(walls, string(e.status)) || slices.Contains(walls, string(*e.settled)):
		return false, nil
	case *e.settled == StatusOK || e.lastReadAt == nil:
		return *e.settled == StatusOK, nil
	}
	return one(ctx, tx, pgx.RowTo[bool], `SELECT NOT EXISTS (SELECT FROM changes
		WHERE endpoint_id = $1 AND identity IS NOT NULL AND at > $2 AND kind = 'status' AND after = ANY($3))`, e.id, e.lastReadAt, walls)
}

func statusChange(e *state, at time.Time, breaking bool) *draft {
	before, after := *e.settled, e.status
	d := e.draft(KindStatus, at, e.settledAt)
	d.Before, d.After, d.identity = new(string(before)), new(string(after)), identify(string(before), string(after))
	d.Summary = fmt.Sprintf("%s → %s: %s", before, after, e.detail)
	detail := toolset.Detail{
		Path: "/status", Reason: reasonStatus, Severity: toolset.Info, Before: quoted(string(before)), After: quoted(string(after)),
	}
	if breaking {
		detail.Severity = toolset.Breaking
	}
	if e.watched() {
		detail.Flags = []toolset.Flag{toolset.FlagUnwatched}
	}
	d.add(detail)
	return d
}
