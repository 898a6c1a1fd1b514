package store

import (
	"context"
	"net/url"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/robots"
)

// EachEndpointRobots calls each once for every listed URL whose robots.txt has
// been asked for, with the latest answer; that is nil if the network failed.
// URLs of one host come together, and those with the same answer share one
// Response, which each must not change.
func (s *Store) EachEndpointRobots(ctx context.Context, each func(u *url.URL, response *robots.Response) error) error {
	var (
		target, fileURL string
		status          int
		repeated        bool
		body            []byte
		response        *robots.Response
	)
	// A file is sent only where it is not that of the row before.
	rows, _ := s.pool.Query(ctx, `
		WITH latest AS (
			SELECT DISTINCT ON (e.host_id, e.target) e.host_id, e.target, v.file_url, v.file_status, v.file, v.keep_head, v.splice, v.keep_tail
			FROM endpoints e JOIN verdicts v ON v.endpoint_id = e.id AND v.open AND v.purpose = 'endpoint'
			WHERE e.status <> 'delisted' ORDER BY e.host_id, e.target, v.until_at DESC
		), marked AS (
			SELECT *, (file_url, file_status, file, keep_head, splice, keep_tail) IS NOT DISTINCT FROM
				(lag(file_url) OVER w, lag(file_status) OVER w, lag(file) OVER w, lag(keep_head) OVER w, lag(splice) OVER w, lag(keep_tail) OVER w) AS repeated
			FROM latest WINDOW w AS (ORDER BY host_id, target)
		)
		SELECT target, file_url, file_status, repeated,
			CASE WHEN NOT repeated THEN (SELECT `+latestFile+` FROM blobs b WHERE b.hash = v.file) END
		FROM marked v ORDER BY host_id, target`) // the rows carry the error too
	_, err := pgx.ForEachRow(rows, []any{&target, &fileURL, &status, &repeated, &body}, func() error {
		if !repeated {
			if response = nil; status != 0 {
				response = &robots.Response{URL: fileURL, Status: status, Body: body}
			}
		}
		u, err := url.Parse(target)
		if err != nil {
			return err
		}
		return each(u, response)
	})
	return err
}
