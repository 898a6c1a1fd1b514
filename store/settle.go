package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/decide"
)

// settleStatuses appends a status change for each endpoint whose new status is
// confirmed. After an outage it appends none, and the sweep's failures count
// neither towards a status nor towards backing off.
func (s *Store) settleStatuses(ctx context.Context, tx pgx.Tx, sweep int64, at time.Time) (outage bool, err error) {
	visited, err := collect(ctx, tx, pgx.RowToStructByPos[decide.SweptEndpoint],
		`SELECT host_id, status, settled, streak FROM endpoints WHERE swept = $1 AND NOT deferred`, sweep)
	if err != nil {
		return false, err
	}
	if decide.Outage(visited) {
		_, err := tx.Exec(ctx, `
			UPDATE endpoints SET streak = 0, failures = greatest(failures - 1, 0), pace = 'sweep', due_at = $2
			WHERE swept = $1 AND NOT deferred AND status = ANY($3)`, sweep, at, texts(decide.NotReached))
		return true, err
	}

	unsettled, err := collect(ctx, tx, scanState, selectStates+`WHERE status <> settled AND streak > 0 ORDER BY e.id FOR UPDATE OF e`)
	if err != nil {
		return false, err
	}
	var (
		changes []changeRow
		ids     []int64
	)
	for _, e := range unsettled {
		if !e.StatusConfirmed() {
			continue
		}
		log, err := loggedChanges(ctx, tx, e.id, e.StatusLogSince(at))
		if err != nil {
			return false, err
		}
		changes, ids = append(changes, e.changeRows(nil, decide.StatusChange(e.State, log, at))...), append(ids, e.id)
	}
	if _, err := tx.Exec(ctx, `UPDATE endpoints SET settled = status, settled_at = checked_at WHERE id = ANY($1)`, ids); err != nil {
		return false, err
	}
	return false, s.appendToLog(ctx, tx, changes)
}
