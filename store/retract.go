package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/decide"
)

const detailRetracted = "What it answered was retracted."

// Withdrawal names content to retract: what an endpoint served from Since to
// Until, both included. A zero time is no bound.
type Withdrawal struct {
	Endpoint     int64
	Since, Until time.Time
	// Reads covers tool lists, instructions, server info and the wording of errors.
	Reads, Cards bool
}

// Withdrawn is what a retraction takes from one endpoint.
type Withdrawn struct {
	Endpoint Endpoint // as it was before
	// Changes holds the seq of each change that becomes a tombstone.
	Changes             []int64
	Observations, Cards int
	// From and Until span the withdrawn sightings. They reach past the range
	// where the same content was also seen outside it.
	From, Until time.Time
	// Current is set if the tool list or the card in force is among them.
	Current bool
}

// Retraction is the outcome of Retract.
type Retraction struct {
	// Endpoints leaves out those that had nothing to withdraw.
	Endpoints []Withdrawn
	// DeletedDefinitions are gone. KeptDefinitions and KeptCards were withdrawn
	// here, but stay for reads that were not: of another endpoint, or at another time.
	DeletedDefinitions, KeptDefinitions, KeptCards int
}

var errPreview = errors.New("a preview is rolled back")

// Retract withdraws content in one transaction, and keeps the reason and the
// time. Unless commit is set it changes nothing, and reports what it would do.
//
// What was seen in the range goes wherever the endpoint's record holds it, so
// also from the change that brought it and the one that replaced it. Changes
// become tombstones with the same Merkle leaf. Verdicts and their files stay.
func (s *Store) Retract(ctx context.Context, withdrawals []Withdrawal, reason string, now time.Time, commit bool) (Retraction, error) {
	var result Retraction
	err := s.inTx(ctx, func(tx pgx.Tx) error {
		// A visit finds content already stored and then refers to it, with no lock
		// on it between. Each begins by locking its endpoint's row, so this waits
		// for those under way and holds back the rest. Pages read on.
		if _, err := tx.Exec(ctx, `LOCK TABLE endpoints, lists, definitions, blobs IN EXCLUSIVE MODE`); err != nil {
			return err
		}
		r := retractionTx{tx: tx, reason: storable(reason), now: instant(now)}
		for _, w := range withdrawals {
			if err := r.withdraw(ctx, w); err != nil {
				return err
			}
		}
		if err := r.deleteUnused(ctx); err != nil {
			return err
		}
		if result = r.Retraction; !commit {
			return errPreview
		}
		return nil
	})
	if err != nil && !errors.Is(err, errPreview) {
		return Retraction{}, fmt.Errorf("retract: %w", err)
	}
	return result, nil
}

// retractionTx is the transaction of one retraction.
type retractionTx struct {
	Retraction
	tx     pgx.Tx
	reason string
	now    time.Time
	// The content that has lost a reference.
	lists      []int64
	cardBodies [][]byte
}

// pendingWithdrawal is one Withdrawal on its way.
type pendingWithdrawal struct {
	*retractionTx
	state        state
	since, until time.Time
	gone         Withdrawn
}

func (r *retractionTx) withdraw(ctx context.Context, asked Withdrawal) (err error) {
	w := pendingWithdrawal{retractionTx: r, since: asked.Since, until: orEndOfTime(asked.Until)}
	if w.state, err = one(ctx, r.tx, scanState, selectStates+`WHERE e.id = $1`, asked.Endpoint); err != nil {
		return err
	}
	if w.gone.Endpoint, err = one(ctx, r.tx, scanEndpoint, selectEndpoints+`WHERE e.id = $1`, asked.Endpoint); err != nil {
		return err
	}
	if asked.Reads {
		if err := w.reads(ctx); err != nil {
			return err
		}
	}
	if asked.Cards {
		if err := w.cards(ctx); err != nil {
			return err
		}
	}
	gone := w.gone
	if len(gone.Changes)+gone.Observations+gone.Cards == 0 {
		return nil
	}
	if err := judgeAgain(ctx, r.tx, asked.Endpoint); err != nil { // its findings may quote what has gone
		return err
	}
	slices.Sort(gone.Changes)
	if _, err := r.tx.Exec(ctx, `INSERT INTO retractions (endpoint_id, at, reason, since, until, changes) VALUES ($1, $2, $3, $4, $5, $6)`,
		asked.Endpoint, r.now, r.reason, nullable(asked.Since), nullable(asked.Until), append([]int64{}, gone.Changes...)); err != nil {
		return err
	}
	i := slices.IndexFunc(r.Endpoints, func(other Withdrawn) bool { return other.Endpoint.ID == asked.Endpoint })
	if i < 0 {
		r.Endpoints = append(r.Endpoints, gone)
		return nil
	}
	all := &r.Endpoints[i]
	all.Changes = slices.Sorted(slices.Values(append(all.Changes, gone.Changes...)))
	all.Observations, all.Cards, all.Current = all.Observations+gone.Observations, all.Cards+gone.Cards, all.Current || gone.Current
	all.span(gone.From, gone.Until)
	return nil
}

func (w *Withdrawn) span(from, until time.Time) {
	if !from.IsZero() && (w.From.IsZero() || from.Before(w.From)) {
		w.From = from
	}
	if until.After(w.Until) {
		w.Until = until
	}
}

// tombstone retracts the server's changes c that meet a condition. In it $1 is
// the endpoint, $2 and $3 are the range, and args begin at $5.
func (w *pendingWithdrawal) tombstone(ctx context.Context, condition string, args ...any) error {
	// Postgres needs a type for each parameter, and not every condition uses them all.
	seqs, err := collect(ctx, w.tx, pgx.RowTo[int64], `
		UPDATE changes c SET retracted = true, summary = 'retracted', details = '[]', identity = NULL, before_list = NULL, after_list = NULL
		WHERE c.server_id = $4 AND NOT c.retracted AND $1::bigint > 0 AND $2::timestamptz <= $3::timestamptz AND (`+condition+`) RETURNING seq`,
		append([]any{w.state.id, w.since, w.until, w.state.serverID}, args...)...)
	w.gone.Changes = append(w.gone.Changes, seqs...)
	return err
}

// withdrawnRun is an observation that has just been retracted.
type withdrawnRun struct {
	ID          int64
	Status      Status
	List        *int64
	From, Until time.Time
}

// quotingStatuses is the statuses whose detail may quote what the server said.
const quotingStatuses = `('ok', 'auth-required', 'payment-required', 'rate-limited', 'blocked', 'http-error', 'protocol-error', 'too-large')`

func (w *pendingWithdrawal) reads(ctx context.Context) error {
	e := &w.state
	runs, err := collect(ctx, w.tx, pgx.RowToStructByPos[withdrawnRun], `
		WITH seen AS (
			SELECT id, list_id FROM observations
			WHERE endpoint_id = $1 AND NOT retracted AND status IN `+quotingStatuses+` AND from_at <= $3 AND until_at >= $2)
		UPDATE observations o SET retracted = true, list_id = NULL, protocol = NULL, detail = $4
		FROM observations old WHERE old.id = o.id AND o.endpoint_id = $1 AND (o.id IN (SELECT id FROM seen) OR o.list_id IN (
			SELECT l.id FROM lists l JOIN observations other ON other.list_id = l.id AND other.endpoint_id = $1
			WHERE l.hash IN (SELECT hash FROM lists WHERE id IN (SELECT list_id FROM seen))))
		RETURNING o.id, o.status, old.list_id, o.from_at, o.until_at`, e.id, w.since, w.until, detailRetracted)
	if err != nil {
		return err
	}
	var (
		lists         []int64
		ends          []time.Time
		open, current bool
	)
	for _, run := range runs {
		w.gone.span(run.From, run.Until)
		open = open || run.ID == orZero(e.observationID)
		if run.List != nil {
			lists, ends = append(lists, *run.List), append(ends, run.Until)
			current = current || *run.List == orZero(e.listID)
		}
	}
	w.gone.Observations, w.gone.Current = len(runs), current

	// The first read at a server's new URL is compared with the last at its old
	// one, so a change of another endpoint may quote this one's content.
	const quotes = `(c.endpoint_id = $1 AND c.kind IN ('baseline', 'tools', 'instructions') AND c.at BETWEEN $2 AND $3)
		OR (c.endpoint_id = $1 AND (c.before_list = ANY($5) OR c.after_list = ANY($5)))
		OR (c.endpoint_id <> $1 AND c.kind IN ('tools', 'instructions') AND c.previous_at = ANY($6) AND NOT EXISTS (
			SELECT FROM observations o WHERE o.endpoint_id = c.endpoint_id AND o.status = 'ok' AND c.previous_at BETWEEN o.from_at AND o.until_at))`
	// A tombstone lets go of the lists on both its sides, and an import may have left no other reference.
	held, err := collect(ctx, w.tx, pgx.RowTo[int64], `SELECT DISTINCT list FROM changes, unnest(ARRAY[before_list, after_list]) list
		WHERE server_id = $1 AND list IS NOT NULL AND endpoint_id = $2 AND at BETWEEN $3 AND $4
			AND NOT EXISTS (SELECT FROM observations WHERE list_id = list)`, e.serverID, e.id, w.since, w.until)
	if err != nil {
		return err
	}
	w.lists = slices.Concat(w.lists, lists, held)
	if len(lists) > 0 {
		if err := w.instructionPeriods(ctx, current); err != nil {
			return err
		}
		if err := w.instructionChanges(ctx, current); err != nil {
			return err
		}
	}
	if err := w.tombstone(ctx, quotes, lists, ends); err != nil {
		return err
	}
	if err := w.statusChanges(ctx, runs); err != nil {
		return err
	}
	if current {
		if _, err := w.tx.Exec(ctx, `UPDATE endpoints SET list_id = NULL, last_read_at = NULL, protocol = NULL, server_info = NULL,
			instructions = NULL, memo = '', moved_from = NULL, read_stamp = NULL, verdict_stamp = NULL WHERE id = $1`, e.id); err != nil {
			return err
		}
		if err := indexToolNames(ctx, w.tx, e, nil); err != nil {
			return err
		}
	}
	if open {
		_, err = w.tx.Exec(ctx, `UPDATE endpoints SET observation_id = NULL, read_stamp = NULL, verdict_stamp = NULL WHERE id = $1`, e.id)
	}
	if err == nil && (open || current) {
		_, err = w.tx.Exec(ctx, `UPDATE endpoints SET detail = $2 WHERE id = $1 AND observation_id IS NULL AND status IN `+quotingStatuses, e.id, detailRetracted)
	}
	return err
}

// instructionChanges retracts the changes outside the range that quote instructions or
// server info seen within it: its neighbours, and any other from or to the same
// instructions. current says that those in force go too.
func (w *pendingWithdrawal) instructionChanges(ctx context.Context, current bool) error {
	type change struct {
		Seq           int64
		At            time.Time
		Previous      *time.Time
		Before, After *string
	}
	all, err := collect(ctx, w.tx, pgx.RowToStructByPos[change], `SELECT seq, at, previous_at, before, after FROM changes
		WHERE server_id = $1 AND endpoint_id = $2 AND kind = 'instructions' ORDER BY seq`, w.state.serverID, w.state.id)
	if err != nil {
		return err
	}
	var (
		seqs    []int64
		digests []*string
	)
	// State i stood from change i-1 until its last sighting before change i.
	for i := 0; i <= len(all) && len(all) > 0; i++ {
		began := i == 0 || !all[i-1].At.After(w.until)
		lasted := i == len(all) || all[i].Previous == nil || !all[i].Previous.Before(w.since)
		if i == len(all) {
			began, lasted = began || current, current || !orZero(w.state.LastReadAt).Before(w.since)
		}
		if !began || !lasted {
			continue
		}
		if i > 0 {
			seqs, digests = append(seqs, all[i-1].Seq), append(digests, all[i-1].After)
		}
		if i < len(all) {
			seqs, digests = append(seqs, all[i].Seq), append(digests, all[i].Before)
		}
	}
	return w.tombstone(ctx, `c.endpoint_id = $1 AND c.kind = 'instructions' AND (c.seq = ANY($5)
		OR (c.before IS DISTINCT FROM c.after AND (c.before = ANY($6) OR c.after = ANY($6))))`, seqs, digests)
}

// statusChanges retracts the status changes that repeat the detail of a withdrawn failure.
func (w *pendingWithdrawal) statusChanges(ctx context.Context, runs []withdrawnRun) error {
	var ids []int64
	for _, run := range runs {
		if run.Status != StatusOK {
			ids = append(ids, run.ID)
		}
	}
	return w.tombstone(ctx, `c.endpoint_id = $1 AND c.kind = 'status' AND (
		SELECT id FROM observations o WHERE o.endpoint_id = $1 AND o.from_at <= c.at AND o.status = c.after ORDER BY o.from_at DESC LIMIT 1) = ANY($5)`, ids)
}

func (w *pendingWithdrawal) cards(ctx context.Context) error {
	type withdrawnCard struct {
		ID          int64
		URL         string
		Hash, Body  []byte
		From, Until time.Time
	}
	e := &w.state
	cards, err := collect(ctx, w.tx, pgx.RowToStructByPos[withdrawnCard], `
		UPDATE cards c SET retracted = true, body = NULL, tools = NULL, ended_at = coalesce(c.ended_at, greatest(c.until_at, $4))
		FROM cards old WHERE old.id = c.id AND c.endpoint_id = $1 AND NOT c.retracted AND c.hash IN (
			SELECT hash FROM cards WHERE endpoint_id = $1 AND NOT retracted AND from_at <= $3 AND until_at >= $2)
		RETURNING c.id, c.url, c.hash, old.body, c.from_at, c.until_at`, e.id, w.since, w.until, w.now)
	if err != nil {
		return err
	}
	var digests, urls []string
	for _, card := range cards {
		w.gone.span(card.From, card.Until)
		digests, urls, w.cardBodies = append(digests, *decide.HashText(card.Hash)), append(urls, card.URL), append(w.cardBodies, card.Body)
		if card.ID == orZero(e.cardID) {
			w.gone.Current = true
			if _, err := w.tx.Exec(ctx, `UPDATE endpoints SET card_id = NULL, card_stamp = NULL, card_known_at = NULL, card_looked_at = NULL
				WHERE id = $1`, e.id); err != nil {
				return err
			}
		}
	}
	w.gone.Cards = len(cards)
	if _, err := w.tx.Exec(ctx, `DELETE FROM documents WHERE host_id = $1 OR url = ANY($2)`, e.hostID, urls); err != nil {
		return err
	}
	return w.tombstone(ctx, `c.endpoint_id = $1 AND c.kind = 'card' AND (c.at BETWEEN $2 AND $3 OR c.before = ANY($5) OR c.after = ANY($5))`, digests)
}

// deleteUnused deletes the content that nothing refers to any more.
func (r *retractionTx) deleteUnused(ctx context.Context) error {
	if len(r.Endpoints) == 0 {
		return nil
	}
	definitions, err := collect(ctx, r.tx, pgx.RowTo[[]byte], `SELECT DISTINCT unnest(definitions) FROM lists WHERE id = ANY($1)`, r.lists)
	if err != nil {
		return err
	}
	if _, err := r.tx.Exec(ctx, `DELETE FROM lists l WHERE id = ANY($1)
		AND NOT EXISTS (SELECT FROM observations WHERE list_id = l.id) AND NOT EXISTS (SELECT FROM endpoints WHERE list_id = l.id)
		AND id NOT IN (SELECT before_list FROM changes WHERE before_list = ANY($1) UNION SELECT after_list FROM changes WHERE after_list = ANY($1))`,
		r.lists); err != nil {
		return err
	}
	deleted, err := r.tx.Exec(ctx, `DELETE FROM definitions WHERE hash IN (SELECT unnest($1::bytea[]) EXCEPT SELECT unnest(definitions) FROM lists)`, definitions)
	if err != nil {
		return err
	}
	r.DeletedDefinitions = int(deleted.RowsAffected())
	r.KeptDefinitions = len(definitions) - r.DeletedDefinitions
	if err := forgetRetractedNames(ctx, r.tx); err != nil {
		return err
	}
	// Nothing names the blobs of an endpoint's former server info, so every blob that nothing names must go.
	if _, err := r.tx.Exec(ctx, `DELETE FROM blobs b
		WHERE NOT EXISTS (SELECT FROM verdicts WHERE file = b.hash) AND NOT EXISTS (SELECT FROM cards WHERE body = b.hash)
			AND NOT EXISTS (SELECT FROM instructions WHERE body = b.hash)
			AND NOT EXISTS (SELECT FROM endpoints WHERE instructions = b.hash) AND NOT EXISTS (SELECT FROM endpoints WHERE server_info = b.hash)`); err != nil {
		return err
	}
	return r.tx.QueryRow(ctx, `SELECT count(*) FROM blobs WHERE hash = ANY($1)`, r.cardBodies).Scan(&r.KeptCards)
}
