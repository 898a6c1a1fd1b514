package web

import (
	"fmt"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
)

// BenchmarkSelector picks 20,000 of 38,000 servers, which have eight changes each.
func BenchmarkSelector(b *testing.B) {
	r := rig.New(b)
	r.Unchecked = true // the rows are made by hand
	if _, err := r.SQL.Exec(b.Context(), `
		INSERT INTO sources (location, checkpoint) VALUES ('bench', now());
		INSERT INTO hosts (name) VALUES ('large.example');
		INSERT INTO servers (name, source_id, listed, title, description, version, deprecated, entry, entry_hash, first_listed_at, changed_at)
			SELECT CASE WHEN n <= 20000 THEN 'io.github.' ELSE 'com.' END || left(md5(n::text), 8) || '/server-' || n,
				1, true, '', '', '1', false, '', '', now(), now() FROM generate_series(1, 38000) n;
		INSERT INTO endpoints (server_id, host_id, url, target, missing, transport, detail, due_at)
			SELECT s.id, h.id, url, url, '', '', '', now() FROM servers s, hosts h, concat('https://large.example/', s.id) url WHERE h.name <> '';
		INSERT INTO changes (seq, at, server_id, server, kind, severity, flags, summary, classifier, imported, details, content_hash, tree)
			SELECT n * 38000 + id, now(), id, name, 'tools', CASE WHEN (id + n) % 50 = 0 THEN 'breaking' ELSE 'wording' END, '{}', 'a change', 1, false, '{}', '', ''
			FROM generate_series(0, 7) n, servers ORDER BY 1;
		UPDATE log_head SET seq = 8 * 38000;
		ANALYZE`); err != nil {
		b.Fatal(err)
	}
	site, most := serveSite(b, r), ""
	for i := range maxSelectorPatterns {
		most += fmt.Sprintf("&server=*%x*%x*", i%16, i/16)
	}
	for _, path := range []string{"/servers", "/changes", "/feed.atom", apiRoot + "/servers", apiRoot + "/changes"} {
		for name, query := range map[string]string{"20000": "server=io.github.*", "one": "server=*/server-7", "most patterns": most} {
			b.Run(path+" "+name, func(b *testing.B) {
				for b.Loop() {
					site.page(path+"?"+query, "/server-")
				}
			})
		}
	}
}
