package web

import (
	"testing"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
)

// BenchmarkWhy looks things up among 38,000 servers, 1,286 of them on one host.
func BenchmarkWhy(b *testing.B) {
	r := rig.New(b)
	r.Unchecked = true // the rows are made by hand
	if _, err := r.SQL.Exec(b.Context(), `
		INSERT INTO sources (location, checkpoint) VALUES ('bench', now());
		CREATE TEMPORARY TABLE made AS SELECT n, 'io.github.' || left(md5(n::text), 8) || '/server-' || n AS name,
			CASE WHEN n <= 1286 THEN 'large.example' WHEN n % 25 = 0 THEN '' ELSE 'mcp.' || left(md5(n::text), 8) || '.example' END AS host
			FROM generate_series(1, 38000) n;
		INSERT INTO hosts (name) SELECT DISTINCT host FROM made;
		INSERT INTO servers (name, source_id, listed, title, description, version, deprecated, entry, entry_hash, first_listed_at, changed_at)
			SELECT name, 1, true, '', '', '1', false, '', '', now(), now() FROM made;
		INSERT INTO endpoints (server_id, host_id, url, target, missing, transport, detail, due_at)
			SELECT s.id, h.id, url, url, '', '', '', now()
			FROM made m JOIN servers s USING (name) JOIN hosts h ON h.name = m.host, concat('https://', m.host, '/', n, '/mcp') url;
		UPDATE endpoints e SET url = t, target = t, missing = 'tenant'
			FROM made m, servers s, concat('https://{tenant}.t', n - 1300, '.example/mcp') t WHERE m.host = '' AND s.name = m.name AND s.id = e.server_id;
		INSERT INTO robots_files VALUES ('https://large.example/robots.txt', 200, E'User-agent: *\nDisallow: /*/mcp\n', now());
		INSERT INTO verdicts (endpoint_id, purpose, key, url, agent, allowed, agent_group, rule, line, file_url, file_status, fetched_at, from_at, until_at)
			SELECT id, 'endpoint', '', target, 'histor', false, '*', 'Disallow: /*/mcp', 2, 'https://large.example/robots.txt', 200, now(), now(), now()
			FROM endpoints WHERE target LIKE 'https://large.example/%' AND target !~ '/(1|77)/';
		UPDATE endpoints e SET status = 'robots-disallowed', verdict_id = v.id FROM verdicts v WHERE v.endpoint_id = e.id;
		ANALYZE`); err != nil {
		b.Fatal(err)
	}
	site := serveSite(b, r)
	for name, c := range map[string]struct{ query, want string }{
		"name":      {"IO.GITHUB.C4CA4238/server-1", "we have not visited it yet"},
		"url":       {"large.example/77/MCP/", "we have not visited it yet"},
		"host":      {"large.example", "has 1,286 endpoints"},
		"template":  {"acme.t25.example/mcp", "That fits the template"},
		"namespace": {"io.github.c4ca4238", "we have not visited it yet"},
		"refused":   {"large.example/78/mcp", "One fix opens them all"},
		"misspelt":  {"io.github.c4ac4238/server-1", ">io.github.c4ca4238/server-1<"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				site.page(whyFor(c.query), c.want)
			}
		})
	}
	b.Run("download", func(b *testing.B) {
		for b.Loop() {
			site.page("/why/fix?q=large.example&file=https://large.example/robots.txt", "Allow: /1286/mcp$")
		}
	})
}
