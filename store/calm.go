package store

import (
	"context"
	"time"

	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// Calm says for how long a server has been seen not to change.
type Calm struct {
	// ChangedAt is its last change that a caller could notice: of tools, instructions
	// or card, if it is flagged or at least of wording; or a breaking one of its entry.
	ChangedAt *time.Time
	// WatchedSince is when the unbroken watch of all its listed endpoints began.
	WatchedSince *time.Time
}

// noticeable is the condition on changes c that a caller of the server could notice.
var noticeable = `CASE WHEN c.kind IN ('tools', 'instructions', 'card') THEN ` + passing(toolset.Wording) + `
	ELSE c.kind = 'registry' AND c.severity = 'breaking' END`

// Calm returns a server's Calm. Failed or refused visits break the watch if they
// keep an endpoint from being read for longer than gap.
func (s *Store) Calm(ctx context.Context, server int64, gap time.Duration) (c Calm, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT (SELECT at FROM changes c WHERE server_id = $1 AND `+noticeable+` ORDER BY seq DESC LIMIT 1),
		(SELECT max(from_at) FROM (
			SELECT o.from_at, o.status = 'ok' AND NOT o.retracted AS read,
				lag(o.status = 'ok' AND NOT o.retracted) OVER earlier AS follows_read,
				max(o.until_at) FILTER (WHERE o.status = 'ok' AND NOT o.retracted) OVER earlier AS read_before
			FROM endpoints e JOIN observations o ON o.endpoint_id = e.id WHERE e.server_id = $1 AND e.status <> 'delisted'
			WINDOW earlier AS (PARTITION BY e.id ORDER BY o.from_at, o.id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
		) runs WHERE read AND (read_before IS NULL OR (NOT follows_read AND from_at - read_before > $2::interval)))`,
		server, gap).Scan(&c.ChangedAt, &c.WatchedSince)
	return c, err
}
