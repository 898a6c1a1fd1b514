package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/decide"
)

// loadCard returns a stored card.
func loadCard(ctx context.Context, q querier, id int64) (decide.Card, error) {
	return one(ctx, q, pgx.RowToStructByPos[decide.Card],
		`SELECT url, hash, (SELECT b.body FROM blobs b WHERE b.hash = c.body), tools FROM cards c WHERE id = $1`, id)
}

// replaceCard ends the endpoint's card in force, and begins card unless it is zero.
func replaceCard(ctx context.Context, tx pgx.Tx, e *state, card *decide.Card, at time.Time) error {
	if e.cardID != nil {
		if _, err := tx.Exec(ctx, `UPDATE cards SET ended_at = $2 WHERE id = $1`, e.cardID, at); err != nil {
			return err
		}
	}
	if e.cardID = nil; card.Body == nil {
		return nil
	}
	body, err := putBlob(ctx, tx, card.Body)
	if err != nil {
		return err
	}
	return tx.QueryRow(ctx, `
		INSERT INTO cards (endpoint_id, url, hash, body, tools, from_at, until_at) VALUES ($1, $2, $3, $4, $5, $6, $6) RETURNING id`,
		e.id, card.URL, card.Hash, body, card.Tools, at).Scan(&e.cardID)
}
