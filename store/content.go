package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// storable returns s as a text column accepts it: NULs and bytes that are not
// UTF-8 become U+FFFD.
func storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// putBlob stores body if it is new, and returns its hash; nil for a nil body.
func putBlob(ctx context.Context, tx pgx.Tx, body []byte) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	sum := sha256.Sum256(body)
	_, err := tx.Exec(ctx, `INSERT INTO blobs (hash, body) VALUES ($1, $2) ON CONFLICT DO NOTHING`, sum[:], body)
	return sum[:], err
}

// blob returns the body with this hash; nil for a nil hash.
func blob(ctx context.Context, q querier, hash []byte) ([]byte, error) {
	if hash == nil {
		return nil, nil
	}
	return one(ctx, q, pgx.RowTo[[]byte], `SELECT body FROM blobs WHERE hash = $1`, hash)
}

// storedList is a row of lists, without its definitions.
type storedList struct {
	id     int64
	hash   []byte
	digest *string
}

func scanStoredList(row pgx.CollectableRow) (l storedList, err error) {
	err = row.Scan(&l.id, &l.hash, &l.digest)
	return l, err
}

// putList stores a list and those of its definitions that are new.
func putList(ctx context.Context, tx pgx.Tx, list *toolset.List) (storedList, error) {
	hashes, raws := make([][]byte, len(list.Tools)), make([][]byte, len(list.Tools))
	for i := range list.Tools {
		tool := &list.Tools[i]
		hashes[i], raws[i] = tool.Hash[:], tool.Raw
	}
	const find = `SELECT id, hash, digest FROM lists WHERE order_hash = $1`
	order := identify(hashes...)
	if found, err := collect(ctx, tx, scanStoredList, find, order); err != nil || len(found) > 0 {
		return append(found, storedList{})[0], err
	}

	hash := list.Hash()
	digest, extras, _ := list.Digest() // a digest that its specification refuses is empty
	var statements pgx.Batch
	// In the order of the hashes, so that two writers cannot deadlock.
	statements.Queue(`
		INSERT INTO definitions (hash, raw)
		SELECT hash, raw FROM unnest($1::bytea[], $2::bytea[]) WITH ORDINALITY AS d (hash, raw, n) ORDER BY hash, n
		ON CONFLICT DO NOTHING`, hashes, raws)
	statements.Queue(`
		INSERT INTO lists (order_hash, hash, definitions, tools, digest, extras_digest)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		order, hash[:], hashes, len(hashes), nullable(digest), nullable(extras))
	if err := tx.SendBatch(ctx, &statements).Close(); err != nil {
		return storedList{}, err
	}
	return one(ctx, tx, scanStoredList, find, order)
}

// listDefinitions returns a stored list's definitions, in served order.
func listDefinitions(ctx context.Context, q querier, id int64) ([]json.RawMessage, error) {
	return collect(ctx, q, func(row pgx.CollectableRow) (raw json.RawMessage, err error) {
		err = row.Scan((*[]byte)(&raw))
		return raw, err
	}, `SELECT (SELECT raw FROM definitions WHERE hash = u.hash)
		FROM lists l, unnest(l.definitions) WITH ORDINALITY AS u (hash, n) WHERE l.id = $1 ORDER BY n`, id)
}

// loadList returns a stored list.
func loadList(ctx context.Context, q querier, id int64) (*toolset.List, error) {
	raws, err := listDefinitions(ctx, q, id)
	if err != nil {
		return nil, err
	}
	return toolset.New(raws)
}
