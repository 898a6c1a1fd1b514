package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// Visit is what one look at a URL saw.
type Visit struct {
	At     time.Time
	Status Status
	Detail string
	// Verdicts holds the verdict on the URL itself, then one for each other URL
	// that reading it needed. It is empty for a URL that is never dialled.
	Verdicts []Verdict
	// Read is set exactly when Status is ok.
	Read *Read
	// Blameless marks a failure that is known to be our own, such as our proxy's.
	// It counts neither towards a status change nor towards backing off.
	Blameless bool
	// Card is nil if no card was looked for.
	Card *CardSearch
}

// Read is a complete answer from a server, byte for byte.
type Read struct {
	Tools                    []json.RawMessage
	Protocol                 string
	ServerInfo, Instructions json.RawMessage // nil if the server gave none
	Memo                     string          // what the next visit should try first
}

// heavySighting is the size, in bytes, from which a visit waits for Store.heavy.
const heavySighting = 512 << 10

// sighting is a Visit with the hashes that tell whether it saw anything new.
type sighting struct {
	Visit
	readStamp, verdictStamp, cardStamp []byte
	size                               int           // of what it read
	list                               *toolset.List // parsed only if the read is new to some endpoint
}

func newSighting(v Visit) *sighting {
	v.At = instant(v.At)
	parts := [][]byte{[]byte(v.Status), []byte(v.Detail)}
	if r := v.Read; r != nil {
		parts = append(parts, []byte(r.Protocol), []byte(r.Memo), r.ServerInfo, r.Instructions)
		for _, tool := range r.Tools {
			parts = append(parts, tool)
		}
	}
	v.Verdicts = keyed(v.Verdicts)
	s := &sighting{Visit: v, readStamp: identify(parts...), verdictStamp: stampVerdicts(v.Verdicts)}
	for _, part := range parts {
		s.size += len(part)
	}
	if s.cardKnown() {
		card := *v.Card
		s.size += len(card.Raw)
		card.Verdicts = keyed(card.Verdicts)
		s.Card, s.cardStamp = &card, identify([]byte(card.URL), card.Raw, stampVerdicts(card.Verdicts))
	}
	return s
}

func (s *sighting) cardKnown() bool { return s.Card != nil && s.Card.Known }

// RecordVisit stores what a visit saw for each endpoint that lists its URL.
// Each endpoint's new state commits together with the changes that follow from
// it. Recording the same visit twice adds nothing, and a visit that saw nothing
// new adds no row.
//
// sweep is the sweep that the visit belongs to, or 0. plan says when an
// endpoint with a given history is read next.
func (s *Store) RecordVisit(ctx context.Context, visit Visit, endpoints []*DueEndpoint, sweep int64, plan func(History) Next) error {
	seen := newSighting(visit)
	for _, due := range endpoints {
		if due.state.matches(seen) && seen.At.After(orZero(due.state.checkedAt)) {
			x := extension{state: due.state, observation: true, card: seen.cardKnown()}
			x.extendVerdicts(seen.Verdicts)
			if seen.cardKnown() {
				x.extendVerdicts(seen.Card.Verdicts)
			}
			x.state.advance(seen, sweep, due.Requested, plan)
			if done, _ := s.extensions.do(ctx, x); done {
				continue
			}
			// The row has changed since it was loaded, or another in its batch failed.
		}
		if err := s.recordNews(ctx, &seen, due, sweep, plan); err != nil {
			return fmt.Errorf("record a visit to %s: %w", due.state.server, err)
		}
	}
	return nil
}

// recordNews compares a sighting with the endpoint's locked state, part by part.
func (s *Store) recordNews(ctx context.Context, sighted **sighting, due *DueEndpoint, sweep int64, plan func(History) Next) error {
	turns := []chan struct{}{s.writers}
	if (*sighted).size > heavySighting {
		turns = []chan struct{}{s.heavy, s.writers}
	}
	for _, turn := range turns {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return s.inTx(ctx, func(tx pgx.Tx) error {
		state, err := one(ctx, tx, scanState, selectStates+`WHERE e.id = $1 FOR UPDATE OF e`, due.state.id)
		if err != nil {
			return err
		}
		if state.status == StatusDelisted || state.target != due.Target || (*sighted).At.Equal(orZero(state.checkedAt)) {
			return nil
		}
		if !state.sameRead(*sighted) {
			*sighted = (*sighted).parsed()
		}
		r := recording{tx: tx, seen: *sighted, extension: extension{state: state}}
		for _, part := range []func(context.Context) error{r.recordVerdicts, r.recordRead, r.recordCard} {
			if err := part(ctx); err != nil {
				return err
			}
		}
		for _, d := range r.drafts {
			if err := d.complete(ctx, tx); err != nil {
				return err
			}
		}
		r.noteRealChange()
		r.state.advance(r.seen, sweep, due.Requested, plan)
		if _, err := tx.Exec(ctx, saveState, r.args()...); err != nil {
			return err
		}
		return s.appendChanges(ctx, tx, r.drafts)
	})
}

// parsed returns the sighting with its list parsed. A list that cannot be
// compared makes it a failed visit.
func (s *sighting) parsed() *sighting {
	if s.Read == nil || s.list != nil {
		return s
	}
	var err error
	if s.list, err = toolset.New(s.Read.Tools); err == nil {
		return s
	}
	failed := s.Visit
	failed.Status, failed.Detail, failed.Read = StatusProtocolError, fmt.Sprintf("Its tool list cannot be read: %v.", err), nil
	return newSighting(failed)
}

// recording is the transaction that applies one sighting to one endpoint.
type recording struct {
	extension
	tx     pgx.Tx
	seen   *sighting
	drafts []*draft
}

// change starts a change of the endpoint, whose old state was last seen at previous.
func (r *recording) change(kind Kind, previous *time.Time) *draft {
	d := r.state.draft(kind, r.seen.At, previous)
	r.drafts = append(r.drafts, d)
	return d
}

// noteRealChange remembers the visit if it found a change of content that is
// neither noise nor a repeat. The schedule learns from these.
func (r *recording) noteRealChange() {
	for _, d := range r.drafts {
		content := d.Kind == KindTools || d.Kind == KindInstructions || d.Kind == KindCard
		if content && d.Repeats == nil && d.Severity.AtLeast(toolset.Wording) {
			r.state.changedAt, r.state.changedBeforeAt = &r.seen.At, r.state.changedAt
			return
		}
	}
}
