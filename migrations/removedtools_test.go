package migrations_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/mcpmonitor/mcp-monitor/internal/sim"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
	"github.com/mcpmonitor/mcp-monitor/migrations"
)

func TestTheUpgradeFindsTheRemovedToolsThatVisitsWouldHaveNoted(t *testing.T) {
	database := testenv.Database(t)
	r := rig.On(t, database)
	for _, tools := range [][]string{
		{`{"name":"kept"}`, `{"name":"Gone"}`, `{"name":"early","description":"\u0000\ud800"}`},
		{`{"name":"kept","description":"Edited."}`, `{"name":"Gone","description":"Edited."}`},
		{`{"name":"kept"}`},
	} {
		r.Add("com.example/a", "https://a.example/mcp", sim.Server{Tools: sim.Tools(tools...)})
		r.Sweep()
		r.Advance(time.Hour)
	}
	pool, err := pgxpool.New(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	if _, err := pool.Exec(t.Context(), `CREATE TABLE noted AS TABLE removed_tools; DELETE FROM removed_tools`); err != nil {
		t.Fatal(err)
	}
	if err := migrations.FillRemovedTools(13, pool).UpFnNoTxContext(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	all, same := r.Count(`SELECT count(*) FROM removed_tools`), r.Count(`SELECT count(*) FROM (TABLE noted INTERSECT TABLE removed_tools) t`)
	if all != 2 || same != 2 {
		t.Errorf("it found %d tools, %d of them as visits noted them; want 2", all, same)
	}
}
