package store

import (
	"crypto/sha256"

	"github.com/jackc/pgx/v5"
)

// newBlobs gathers the blobs that a transaction refers to.
type newBlobs struct{ hashes, bodies [][]byte }

// add returns the hash of body; nil for a nil body.
func (b *newBlobs) add(body []byte) []byte {
	if body == nil {
		return nil
	}
	sum := sha256.Sum256(body)
	b.hashes, b.bodies = append(b.hashes, sum[:]), append(b.bodies, body)
	return sum[:]
}

// queue stores those that are new, in the order of the hashes, so that two writers cannot deadlock.
func (b *newBlobs) queue(statements *pgx.Batch) {
	if len(b.hashes) > 0 {
		statements.Queue(`INSERT INTO blobs (hash, body) SELECT * FROM unnest($1::bytea[], $2::bytea[]) ORDER BY 1 ON CONFLICT DO NOTHING`,
			b.hashes, b.bodies)
	}
}
