package migrations

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
)

func TestTheUpgradeFindsRemovedToolsAndNoRetractedOne(t *testing.T) {
	ctx := t.Context()
	pool, err := pgxpool.New(ctx, testenv.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	if _, err := Up(ctx, pool); err != nil {
		t.Fatal(err)
	}
	// List n was served on day n. The third was retracted, and the fourth is in force.
	if _, err := pool.Exec(ctx, `
		INSERT INTO definitions SELECT hash::bytea, convert_to(raw, 'UTF8') FROM (VALUES ('a', '{"name":"kept"}'), ('b', '{"name":"Gone"}'),
			('c', '{"description":"\u0000\ud800","name":"early"}'), ('d', '{"name":"Gone","title":"G"}'), ('e', '{"name":"secret"}')) d (hash, raw);
		INSERT INTO lists (order_hash, hash, definitions, tools) VALUES ('1', '1', '{a,b,c}', 3), ('2', '2', '{a,d}', 2), ('3', '3', '{e}', 1), ('4', '4', '{a}', 1);
		INSERT INTO sources (location) VALUES ('test');
		INSERT INTO hosts (name) VALUES ('a.example');
		INSERT INTO servers (name, source_id, listed, title, description, version, deprecated, entry, entry_hash, first_listed_at, changed_at)
			VALUES ('a/a', 1, true, '', '', '', false, '', '', now(), now());
		INSERT INTO endpoints (server_id, host_id, url, target, missing, transport, detail, due_at, list_id) VALUES (1, 1, '', '', '', '', '', now(), 4);
		INSERT INTO tool_names VALUES (1, 1, 'kept');
		INSERT INTO observations (endpoint_id, status, detail, list_id, from_at, until_at, retracted)
			SELECT 1, 'ok', '', n, make_date(2026, 3, n), make_date(2026, 3, n), n = 3 FROM generate_series(1, 4) n`); err != nil {
		t.Fatal(err)
	}
	if err := fillRemovedTools(12, pool).UpFnNoTxContext(ctx, nil); err != nil {
		t.Fatal(err)
	}
	var got string
	err = pool.QueryRow(ctx, `SELECT string_agg(coalesce(spelling, name) || to_char(last_seen_at, ' DD'), ', ' ORDER BY name)
		FROM removed_tools JOIN tool_lexicon USING (name)`).Scan(&got)
	if err != nil || got != "early 01, Gone 02" {
		t.Errorf("got %q, %v", got, err)
	}
}
