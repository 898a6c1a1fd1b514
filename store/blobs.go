package store

import (
	"crypto/sha256"

	"github.com/jackc/pgx/v5"
)

// queueBlob stores body if it is new, and returns its hash; nil for a nil body.
func queueBlob(statements *pgx.Batch, body []byte) []byte {
	if body == nil {
		return nil
	}
	sum := sha256.Sum256(body)
	statements.Queue(`INSERT INTO blobs (hash, body) VALUES ($1, $2) ON CONFLICT DO NOTHING`, sum[:], body)
	return sum[:]
}
