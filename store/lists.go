package store

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/decide"
	"github.com/mcpmonitor/mcp-monitor/internal/listlimit"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// putList stores a list and those of its definitions that are new, and returns its id.
func putList(ctx context.Context, tx pgx.Tx, list *decide.ToolList) (id int64, err error) {
	hashes, raws := make([][]byte, len(list.Tools)), make([][]byte, len(list.Tools))
	for i := range list.Tools {
		tool := &list.Tools[i]
		hashes[i], raws[i] = tool.Hash[:], tool.Raw
	}
	const find = `SELECT id FROM lists WHERE order_hash = $1`
	order := decide.HashParts(hashes...)
	if id, err = one(ctx, tx, pgx.RowTo[int64], find, order); !errors.Is(err, ErrNotFound) {
		return id, err
	}
	var statements pgx.Batch
	// In the order of the hashes, so that two writers cannot deadlock.
	statements.Queue(`
		INSERT INTO definitions (hash, raw)
		SELECT hash, raw FROM unnest($1::bytea[], $2::bytea[]) WITH ORDINALITY AS d (hash, raw, n) ORDER BY hash, n
		ON CONFLICT DO NOTHING`, hashes, raws)
	statements.Queue(`
		INSERT INTO lists (order_hash, hash, definitions, tools, digest, extras_digest)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		order, list.Hash, hashes, len(hashes), list.Digest, list.ExtrasDigest)
	statements.Queue(find, order).QueryRow(func(row pgx.Row) error { return row.Scan(&id) })
	err = tx.SendBatch(ctx, &statements).Close()
	return id, err
}

// listDefinitions returns a stored list's definitions, in served order.
func listDefinitions(ctx context.Context, q querier, id int64) ([]json.RawMessage, error) {
	return collect(ctx, q, func(row pgx.CollectableRow) (raw json.RawMessage, err error) {
		if err = row.Scan((*[]byte)(&raw)); err != nil {
			return nil, err
		}
		return raw, listlimit.Meter(ctx, len(raw))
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

// PeriodTools returns a period's definitions as they were served, in order; or
// ErrNotFound if they were retracted.
func (s *Store) PeriodTools(ctx context.Context, p ListPeriod) ([]json.RawMessage, error) {
	if p.Retracted || p.List == nil {
		return nil, ErrNotFound
	}
	return listDefinitions(ctx, s.pool, *p.List)
}

// ListsAround returns the tool lists before and after a change. Either is nil
// where the change has none, and both are once it is retracted.
func (s *Store) ListsAround(ctx context.Context, seq int64) (before, after *toolset.List, err error) {
	var ids [2]*int64
	err = s.pool.QueryRow(ctx, `SELECT before_list, after_list FROM changes WHERE seq = $1 AND NOT retracted`, seq).Scan(&ids[0], &ids[1])
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil, nil
	}
	if err == nil && ids[0] != nil {
		before, err = loadList(ctx, s.pool, *ids[0])
	}
	if err == nil && ids[1] != nil {
		after, err = loadList(ctx, s.pool, *ids[1])
	}
	return before, after, err
}

// ProtocolsAround returns the protocol versions in which the lists before and after a change were read; "" for none.
func (s *Store) ProtocolsAround(ctx context.Context, seq int64) (before, after string, err error) {
	protocol := func(list string) string {
		return `coalesce((SELECT o.protocol FROM observations o JOIN endpoints e ON e.id = o.endpoint_id
			WHERE e.server_id = c.server_id AND o.list_id = ` + list + ` AND o.from_at <= c.at
			ORDER BY e.id = c.endpoint_id DESC, o.from_at DESC LIMIT 1), '')`
	}
	err = s.pool.QueryRow(ctx, `SELECT `+protocol("c.before_list")+`, `+protocol("c.after_list")+` FROM changes c WHERE seq = $1`, seq).Scan(&before, &after)
	return before, after, err
}
