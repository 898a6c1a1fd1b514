package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/record/decide"
)

// largeVisit is the size, in bytes, from which a visit waits for Store.largeVisits.
const largeVisit = 512 << 10

// RecordVisit stores what a visit saw for each endpoint that lists its URL.
// Each endpoint's new state commits together with the changes that follow from
// it. Recording the same visit twice adds nothing, and a visit that saw nothing
// new adds no row.
//
// sweep is the sweep that the visit belongs to, or 0. plan says when an
// endpoint with a given history is read next.
//
// It always records the first endpoint. Once inTime returns false, it stops and
// returns the endpoints that are left.
func (s *Store) RecordVisit(
	ctx context.Context, visit record.Visit, endpoints []*DueEndpoint, sweep int64, plan func(record.History) record.Next, inTime func() bool,
) (left []*DueEndpoint, err error) {
	v := decide.HashVisit(visit)
	var stored int64
	for i, due := range endpoints {
		if i > 0 && !inTime() {
			left = endpoints[i:]
			break
		}
		if s.recordInBatch(ctx, v, due, sweep, plan) {
			continue
		}
		added, failure := s.recordLocked(ctx, v, due, sweep, plan)
		if failure != nil {
			err = fmt.Errorf("record a visit to %s: %w", due.state.Server, failure)
			break
		}
		stored += added
	}
	return left, errors.Join(err, s.chargeHost(ctx, endpoints, stored, v.At))
}

// recordLocked applies a visit to one endpoint: lock, load, decide, write, append.
// It returns the bytes that count against the host's budget.
func (s *Store) recordLocked(ctx context.Context, v *decide.HashedVisit, due *DueEndpoint, sweep int64, plan func(record.History) record.Next) (stored int64, err error) {
	if v.Size > largeVisit {
		if err := s.largeVisits.Acquire(ctx, 1); err != nil {
			return 0, err
		}
		defer s.largeVisits.Release(1)
	}
	if err := s.writers.Acquire(ctx, 1); err != nil {
		return 0, err
	}
	defer s.writers.Release(1)

	err = s.inTx(ctx, func(tx pgx.Tx) error {
		e, err := one(ctx, tx, scanState, selectStates+`WHERE e.id = $1 FOR UPDATE OF e`, due.state.id)
		if err == nil && !e.Precedes(v) {
			// Left due, it would be visited over and over until the clock caught up.
			_, err = tx.Exec(ctx, `UPDATE endpoints SET deferred = deferred OR swept < $2, swept = greatest(swept, $2), hurried = false,
				requested_at = CASE WHEN NOT $3 THEN requested_at END WHERE id = $1`, e.id, sweep, due.Requested)
		}
		if err != nil || !e.Applies(v, due.Target) {
			return err
		}
		d, err := due.decide(ctx, tx, e, v, sweep, plan)
		if err != nil {
			return err
		}
		changes, err := writeVisits(ctx, tx, d)
		if err != nil {
			return err
		}
		if d.outcome.Charged(e.State) {
			if stored, err = storedBytes(ctx, tx, &d.state, v.At, changes); err != nil {
				return err
			}
		}
		return s.appendToLog(ctx, tx, changes)
	})
	return stored, err
}

// decide loads what a visit is to be compared with, and works out what it does to the endpoint e.
func (due *DueEndpoint) decide(ctx context.Context, q querier, e state, v *decide.HashedVisit, sweep int64, plan func(record.History) record.Next) (*decidedVisit, error) {
	if !e.SameRead(v) {
		v.Parse()
	}
	known, oldList, err := loadKnown(ctx, q, &e, v)
	if err != nil {
		return nil, err
	}
	o := decide.Visit(known, v, plan)
	d := &decidedVisit{state: e, outcome: &o, visit: v, oldList: oldList}
	d.state.State, d.state.swept, d.state.deferred, d.state.priority = o.State, max(e.swept, sweep), false, false
	if due.Requested {
		d.state.requestedAt = nil
	}
	changed := o.NewRead
	for _, update := range o.Documents {
		if update.New != nil {
			known.InForce[update.Kind], changed = *update.New, true
		}
	}
	if changed {
		d.standing, err = judge(ctx, q, &e, decide.Content{List: v.List, Documents: known.InForce})
	}
	return d, err
}

// loadKnown loads those parts of an endpoint's record in which a visit differs.
// oldList is the id of the list in the read that it returns.
func loadKnown(ctx context.Context, q querier, e *state, v *decide.HashedVisit) (known decide.Known, oldList *int64, err error) {
	known.State, known.InForce = e.State, map[record.Kind]record.Document{}
	newRead := v.Read != nil && !e.SameRead(v)
	if newRead && (e.HasList || e.movedFrom != nil) {
		if known.Read, oldList, err = loadGoodRead(ctx, q, e, v); err != nil {
			return known, nil, err
		}
	}
	if e.movedFrom != nil && !e.SameDocuments(v) {
		if known.Former, err = formerDocuments(ctx, q, e); err != nil {
			return known, nil, err
		}
	}
	if !e.visited || e.NothingNew(v) {
		return known, oldList, nil
	}
	if newRead || !e.SameDocuments(v) {
		if known.InForce, err = documentsInForce(ctx, q, e.id); err != nil {
			return known, nil, err
		}
	}
	if v.List == nil && e.listID != nil && !e.SameDocuments(v) {
		if known.List, err = loadList(ctx, q, *e.listID); err != nil {
			return known, nil, err
		}
	}
	if e.Refused {
		if known.Refusal, err = loadRefusal(ctx, q, *e.refusalID); err != nil {
			return known, nil, err
		}
	}
	if known.Verdicts, err = openVerdicts(ctx, q, e.id); err != nil {
		return known, nil, err
	}
	known.Log, err = loggedChanges(ctx, q, e.id, v.At.Add(-decide.RepeatWindow))
	return known, oldList, err
}

// loadGoodRead returns the read that e's next one is compared with, if any, and
// its list's id. The definitions are loaded only if v needs them.
func loadGoodRead(ctx context.Context, q querier, e *state, v *decide.HashedVisit) (read *decide.GoodRead, list *int64, err error) {
	read = new(decide.GoodRead)
	err = q.QueryRow(ctx, `
		SELECT l.id, l.hash, l.digest, e.last_read_at, coalesce(e.protocol, ''), e.id <> $1, e.host_id <> $3,
			(SELECT body FROM blobs WHERE hash = e.server_info), e.readings -> 'instructions' IS NULL,
			(SELECT b.body FROM document_periods p JOIN blobs b ON b.hash = p.body WHERE endpoint_id = e.id AND kind = 'instructions' AND ended_at IS NULL)
		FROM endpoints e JOIN lists l ON l.id = e.list_id WHERE e.id IN ($1, $2) ORDER BY e.id = $1 LIMIT 1`, e.id, e.movedFrom, e.hostID).
		Scan(&list, &read.List.Hash, &read.List.Digest, &read.At, &read.Protocol, &read.FormerURL, &read.OtherHost,
			(*[]byte)(&read.ServerInfo), &read.InstructionsRetracted, (*[]byte)(&read.Instructions))
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil, nil
	}
	if err == nil && v.NeedsList(read) {
		read.List.List, err = loadList(ctx, q, *list)
	}
	return read, list, err
}
