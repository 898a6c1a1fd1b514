package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/decide"
)

// latestFile is the SQL for the latest copy of the robots.txt of verdicts v,
// whose first copy is in blobs b.
const latestFile = `CASE WHEN v.splice IS NULL THEN b.body
	ELSE substr(b.body, 1, v.keep_head) || v.splice || substr(b.body, length(b.body) - v.keep_tail + 1) END`

// openVerdicts returns the periods that an endpoint's last visit was part of.
func openVerdicts(ctx context.Context, q querier, endpoint int64) ([]decide.VerdictPeriod, error) {
	return collect(ctx, q, pgx.RowToStructByPos[decide.VerdictPeriod], `SELECT v.id, v.key, b.body
		FROM verdicts v LEFT JOIN blobs b ON b.hash = v.file WHERE v.endpoint_id = $1 AND v.open`, endpoint)
}

// loadRefusal returns a stored verdict that refused a URL, without its file.
func loadRefusal(ctx context.Context, q querier, id int64) (v Verdict, err error) {
	err = q.QueryRow(ctx, `SELECT purpose, url, agent_group, rule, line FROM verdicts WHERE id = $1`, id).
		Scan(&v.Purpose, &v.URL, &v.Group, &v.Rule, &v.Line)
	return v, err
}

// putVerdicts makes periods the endpoint's open ones, for its card or for the
// rest, and returns their ids.
func putVerdicts(ctx context.Context, tx pgx.Tx, e *state, periods []decide.PeriodUpdate, card bool, at time.Time) (ids []int64, err error) {
	ids = make([]int64, len(periods))
	for i, p := range periods {
		switch ids[i] = p.ID; {
		case p.ID == 0:
			ids[i], err = insertVerdict(ctx, tx, e.id, p.KeyedVerdict, at)
		case p.Latest != nil:
			_, err = tx.Exec(ctx, `UPDATE verdicts SET keep_head = $2, splice = $3, keep_tail = $4
				WHERE id = $1 AND (splice IS NOT NULL OR $3::bytea IS NOT NULL)`, p.ID, p.Latest.Head, p.Latest.Middle, p.Latest.Tail)
		}
		if err != nil {
			return nil, err
		}
	}
	if e.CheckedAt != nil {
		_, err = tx.Exec(ctx, `UPDATE verdicts SET open = false
			WHERE endpoint_id = $1 AND open AND (purpose = 'card') = $2 AND id <> ALL($3)`, e.id, card, ids)
	}
	return ids, err
}

func insertVerdict(ctx context.Context, tx pgx.Tx, endpoint int64, v decide.KeyedVerdict, at time.Time) (int64, error) {
	file, err := putBlob(ctx, tx, v.File.Body)
	if err != nil {
		return 0, err
	}
	return one(ctx, tx, pgx.RowTo[int64], `
		INSERT INTO verdicts (endpoint_id, purpose, key, url, agent, allowed, agent_group, rule, line,
			file_url, file_status, file, fetched_at, from_at, until_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $14) RETURNING id`,
		endpoint, v.Purpose, v.Key, storable(v.URL), v.Agent, v.Allowed, storable(v.Group), nullable(storable(v.Rule)), v.Line,
		storable(v.File.URL), v.File.Status, file, v.File.FetchedAt, at)
}
