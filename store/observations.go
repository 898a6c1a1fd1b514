package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// beginObservation starts a run with the endpoint's status, and its list and protocol if that is ok.
func beginObservation(ctx context.Context, tx pgx.Tx, e *state) error {
	list, protocol := e.listID, e.Protocol
	if e.Status != StatusOK {
		list, protocol = nil, nil
	}
	return tx.QueryRow(ctx, `
		INSERT INTO observations (endpoint_id, status, detail, list_id, protocol, from_at, until_at)
		VALUES ($1, $2, $3, $4, $5, $6, $6) RETURNING id`,
		e.id, e.Status, e.Detail, list, protocol, e.CheckedAt).Scan(&e.observationID)
}
