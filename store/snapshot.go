package store

import (
	"context"
	"iter"

	"github.com/jackc/pgx/v5"
)

// Snapshot is the record as it stood at one moment, whatever is written
// meanwhile. It holds one connection, so it runs one query at a time.
type Snapshot struct{ tx pgx.Tx }

// WithSnapshot calls read with a Snapshot, which ends when read returns.
func (s *Store) WithSnapshot(ctx context.Context, read func(*Snapshot) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, s.pool, options, func(tx pgx.Tx) error { return read(&Snapshot{tx}) })
}

// streamRows yields a query's rows as they arrive. An error is the last thing yielded.
func streamRows[T any](ctx context.Context, q querier, scan pgx.RowToFunc[T], sql string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		rows, _ := q.Query(ctx, sql, args...) // the rows carry the error too
		defer rows.Close()
		for rows.Next() {
			if row, err := scan(rows); !yield(row, err) || err != nil {
				cancel() // or Close would read the remaining rows
				return
			}
		}
		if err := rows.Err(); err != nil {
			var none T
			yield(none, err)
		}
	}
}

// Changes yields the log in order.
func (s *Snapshot) Changes(ctx context.Context) iter.Seq2[Change, error] {
	return streamRows(ctx, s.tx, scanChange, `SELECT `+changeColumns+` FROM changes c ORDER BY seq`)
}

// Endpoints yields endpoints by server and URL.
func (s *Snapshot) Endpoints(ctx context.Context) iter.Seq2[Endpoint, error] {
	return streamRows(ctx, s.tx, scanEndpoint, selectEndpoints+`ORDER BY s.name, e.url`)
}
