package store

import (
	"context"
	"crypto/sha256"

	"github.com/jackc/pgx/v5"
)

// putBlob stores body if it is new, and returns its hash; nil for a nil body.
func putBlob(ctx context.Context, tx pgx.Tx, body []byte) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	sum := sha256.Sum256(body)
	_, err := tx.Exec(ctx, `INSERT INTO blobs (hash, body) VALUES ($1, $2) ON CONFLICT DO NOTHING`, sum[:], body)
	return sum[:], err
}
