package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/decide"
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
func (s *Store) RecordVisit(ctx context.Context, visit Visit, endpoints []*DueEndpoint, sweep int64, plan func(History) Next) error {
	_, err := s.RecordVisitWhile(ctx, visit, endpoints, sweep, plan, func() bool { return true })
	return err
}

// RecordVisitWhile is RecordVisit for a caller with a limit on time. It always
// records the first endpoint; once inTime says no, it returns those that are left.
func (s *Store) RecordVisitWhile(
	ctx context.Context, visit Visit, endpoints []*DueEndpoint, sweep int64, plan func(History) Next, inTime func() bool,
) (left []*DueEndpoint, err error) {
	v := decide.HashVisit(visit)
	var stored int64
	for i, due := range endpoints {
		if i > 0 && !inTime() {
			left = endpoints[i:]
			break
		}
		if due.state.NothingNew(v) {
			outcome := decide.Visit(decide.Known{State: due.state.State}, v, plan)
			if saved, _ := s.updates.do(ctx, due.update(due.state, &outcome, sweep)); saved {
				continue
			}
			// The row has changed since it was loaded, or another in its batch failed.
		}
		added, err := s.recordNews(ctx, v, due, sweep, plan)
		if err != nil {
			return nil, fmt.Errorf("record a visit to %s: %w", due.state.Server, err)
		}
		stored += added
	}
	return left, s.chargeHost(ctx, endpoints, stored, v.At)
}

// update returns e as a visit leaves it: with the outcome's state, and no longer due.
func (due *DueEndpoint) update(e state, outcome *decide.Outcome, sweep int64) pendingUpdate {
	e.State, e.swept, e.deferred, e.hurried = outcome.State, max(e.swept, sweep), false, false
	if due.Requested {
		e.requestedAt = nil
	}
	return pendingUpdate{state: e, outcome: outcome}
}

// recordNews applies a visit to one endpoint: lock, load, decide, write, append.
// It returns the bytes that count against the host's budget.
func (s *Store) recordNews(ctx context.Context, v *decide.HashedVisit, due *DueEndpoint, sweep int64, plan func(History) Next) (stored int64, err error) {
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
		if err == nil && v.At.Before(orZero(e.CheckedAt)) {
			// Left due, it would be visited over and over until the clock caught up.
			_, err = tx.Exec(ctx, `UPDATE endpoints SET deferred = deferred OR swept < $2, swept = greatest(swept, $2), hurried = false,
				requested_at = CASE WHEN NOT $3 THEN requested_at END WHERE id = $1`, e.id, sweep, due.Requested)
		}
		if err != nil || !e.Applies(v, due.Target) {
			return err
		}
		if !e.SameRead(v) {
			v.Parse()
		}
		known, oldList, err := loadKnown(ctx, tx, &e, v)
		if err != nil {
			return err
		}
		outcome := decide.Visit(known, v, plan)
		if err := writeParts(ctx, tx, &e, v, &outcome); err != nil {
			return err
		}
		update := due.update(e, &outcome, sweep)
		if err := update.write(ctx, tx); err != nil {
			return err
		}
		changes := e.changeRows(oldList, outcome.Changes...)
		if outcome.Charged(known.State) {
			if stored, err = storedBytes(ctx, tx, &e, v.At, changes); err != nil {
				return err
			}
		}
		return s.appendToLog(ctx, tx, changes)
	})
	return stored, err
}

// loadKnown loads those parts of an endpoint's record in which a visit differs.
// oldList is the id of the list in the read that it returns.
func loadKnown(ctx context.Context, tx pgx.Tx, e *state, v *decide.HashedVisit) (known decide.Known, oldList *int64, err error) {
	known.State = e.State
	if v.Read != nil && !e.SameRead(v) && (e.HasList || e.movedFrom != nil) {
		if known.Read, oldList, err = loadGoodRead(ctx, tx, e, v); err != nil {
			return known, nil, err
		}
	}
	if e.CheckedAt == nil {
		return known, oldList, nil // its first visit
	}
	if e.cardID != nil && !e.SameCard(v) {
		if known.Card, err = loadCard(ctx, tx, *e.cardID); err != nil {
			return known, nil, err
		}
	}
	if e.Refused {
		if known.Refusal, err = loadRefusal(ctx, tx, *e.refusalID); err != nil {
			return known, nil, err
		}
	}
	if known.Verdicts, err = openVerdicts(ctx, tx, e.id); err != nil {
		return known, nil, err
	}
	known.Log, err = loggedChanges(ctx, tx, e.id, v.At.Add(-decide.RepeatWindow))
	return known, oldList, err
}

// loadGoodRead returns the read that e's next one is compared with, if any, and
// its list's id. The definitions are loaded only if v needs them.
func loadGoodRead(ctx context.Context, tx pgx.Tx, e *state, v *decide.HashedVisit) (read *decide.GoodRead, list *int64, err error) {
	read = new(decide.GoodRead)
	err = tx.QueryRow(ctx, `
		SELECT l.id, l.hash, l.digest, e.last_read_at, coalesce(e.protocol, ''), e.id <> $1, e.host_id <> $3,
			(SELECT body FROM blobs WHERE hash = e.server_info), (SELECT body FROM blobs WHERE hash = e.instructions)
		FROM endpoints e JOIN lists l ON l.id = e.list_id WHERE e.id IN ($1, $2) ORDER BY e.id = $1 LIMIT 1`, e.id, e.movedFrom, e.hostID).
		Scan(&list, &read.List.Hash, &read.List.Digest, &read.At, &read.Protocol, &read.FormerURL, &read.OtherHost,
			(*[]byte)(&read.ServerInfo), (*[]byte)(&read.Instructions))
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil, nil
	}
	if err == nil && v.NeedsList(read) {
		read.List.List, err = loadList(ctx, tx, *list)
	}
	return read, list, err
}

// writeParts stores the verdicts, read and card that are new, points e to them, and renews its findings.
func writeParts(ctx context.Context, tx pgx.Tx, e *state, v *decide.HashedVisit, o *decide.Outcome) error {
	var (
		statements pgx.Batch
		verdicts   []int64
		content    decide.Content
	)
	if o.NewList {
		id, err := putList(ctx, tx, v.List)
		if err != nil {
			return err
		}
		e.listID = &id
		queueToolNames(&statements, e, v.List.Tools)
	}
	if o.Verdicts != nil {
		verdicts = queueVerdicts(&statements, e, o.Verdicts.Periods, false, v.At)
	}
	if o.NewRead {
		e.movedFrom, e.serverInfo, e.instructions = nil, queueBlob(&statements, v.Read.ServerInfo), queueBlob(&statements, v.Read.Instructions)
		queueInstructions(&statements, e, v.Read.Instructions, v.At)
		content.List, content.Instructions = v.List, v.Read.Instructions
	}
	if o.CardVerdicts != nil {
		queueVerdicts(&statements, e, o.CardVerdicts.Periods, true, v.At)
	}
	if o.NewCard != nil {
		queueCard(&statements, e, o.NewCard, v.At)
		content.Card = o.NewCard.Body
	}
	if err := tx.SendBatch(ctx, &statements).Close(); err != nil {
		return err
	}

	if o.Verdicts != nil {
		if e.verdictID = nil; len(verdicts) > 0 {
			e.verdictID = &verdicts[o.Verdicts.Deciding]
		}
		if o.Verdicts.Refuses {
			e.refusalID = e.verdictID
		} else if !o.State.Refused {
			e.refusalID = nil
		}
	}
	if !o.NewRead && o.NewCard == nil {
		return nil
	}
	return putFindings(ctx, tx, e, content)
}

// write saves the state of a locked endpoint, in a new run if the outcome starts one.
func (u *pendingUpdate) write(ctx context.Context, tx pgx.Tx) error {
	if u.outcome.NewObservation {
		if err := beginObservation(ctx, tx, &u.state); err != nil {
			return err
		}
	}
	_, err := tx.Exec(ctx, saveState, u.args()...)
	return err
}

// changeRows ties changes to the endpoint, and those of its tools to the lists before and after.
func (e *state) changeRows(oldList *int64, changes ...*decide.Change) []changeRow {
	rows := make([]changeRow, len(changes))
	for i, c := range changes {
		rows[i] = changeRow{Change: c, serverID: e.serverID, endpointID: new(e.id)}
		switch c.Kind {
		case KindTools:
			rows[i].beforeList, rows[i].afterList = oldList, e.listID
		case KindBaseline:
			rows[i].afterList = e.listID
		}
	}
	return rows
}
