package store

import (
	"bytes"
	"context"
	"encoding/json"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// CardSearch is the outcome of looking for an endpoint's card.
type CardSearch struct {
	// Known is false if a failure left the question open. The card in force then stays.
	Known bool
	URL   string
	Raw   json.RawMessage // nil if there is no card
	Tools *int            // how many it claims, if it says
	// Verdicts are those on the requests that gave the card.
	Verdicts []Verdict
}

// storedCard is a row of cards.
type storedCard struct {
	URL        string
	Hash, Body []byte
}

// recordCard stores the card that the visit found. The first answer about an
// endpoint's card is no change; any later difference is.
func (r *recording) recordCard(ctx context.Context) error {
	e, found := &r.state, r.seen.Card
	if !r.seen.cardKnown() {
		return nil
	}
	if r.card = bytes.Equal(e.cardStamp, r.seen.cardStamp); r.card {
		r.extendVerdicts(found.Verdicts)
		return nil
	}
	_, exact, err := r.keepVerdicts(ctx, found.Verdicts, true)
	if err != nil {
		return err
	}
	if e.cardStamp = nil; exact {
		e.cardStamp = r.seen.cardStamp
	}
	var old storedCard
	if e.cardID != nil {
		if old, err = one(ctx, r.tx, pgx.RowToStructByPos[storedCard],
			`SELECT url, hash, (SELECT b.body FROM blobs b WHERE b.hash = c.body) FROM cards c WHERE id = $1`, e.cardID); err != nil {
			return err
		}
	}
	now := storedCard{URL: storable(found.URL), Hash: contentHash(found.Raw), Body: found.Raw}
	same := bytes.Equal(old.Hash, now.Hash)
	if r.card = same && old.URL == now.URL; r.card {
		return nil
	}
	if !same && e.cardKnownAt != nil {
		r.draftCard(old, now)
	}
	if e.cardID != nil {
		if _, err := r.tx.Exec(ctx, `UPDATE cards SET ended_at = $2 WHERE id = $1`, e.cardID, r.seen.At); err != nil {
			return err
		}
	}
	if e.cardID = nil; found.Raw == nil {
		return nil
	}
	body, err := putBlob(ctx, r.tx, found.Raw)
	if err != nil {
		return err
	}
	claimed := found.Tools
	if n := orZero(claimed); n < 0 || n > math.MaxInt32 {
		claimed = nil
	}
	return r.tx.QueryRow(ctx, `
		INSERT INTO cards (endpoint_id, url, hash, body, tools, from_at, until_at) VALUES ($1, $2, $3, $4, $5, $6, $6) RETURNING id`,
		e.id, now.URL, now.Hash, body, claimed, r.seen.At).Scan(&e.cardID)
}

func (r *recording) draftCard(old, now storedCard) {
	d := r.change(KindCard, r.state.cardKnownAt)
	d.Before, d.After, d.identity = contentDigest(old.Body), contentDigest(now.Body), identify(old.Hash, now.Hash)
	switch {
	case old.Body == nil:
		d.Summary = "a server card appeared at " + now.URL
		d.add(toolset.Detail{Reason: reasonCardAdded, Severity: toolset.Info, After: quoted(now.URL)})
	case now.Body == nil:
		d.Summary = "the server card at " + old.URL + " is gone"
		d.add(toolset.Detail{Reason: reasonCardRemoved, Severity: toolset.Info, Before: quoted(old.URL)})
	default:
		d.judge(toolset.CompareJSON(old.Body, now.Body))
		d.Summary = "server card: " + d.Summary
	}
}
