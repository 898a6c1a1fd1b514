package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/backup"
	"github.com/mcpmonitor/mcp-monitor/internal/sim"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
)

var newDump = flag.String("dump", "", "write testdata/`NAME`: a dump of the present format, with its exports")

var tables = []string{"changes", "endpoints", "tools", "robots", "observations"}

// dumpedTables are those that a new dump is exported with. An older dump has fewer.
var dumpedTables = slices.Concat(tables, []string{"servers", "cards", "instructions"})

// archiveWorld sets the world as it stood on a day, 0 to 2, of the dumped history.
// Released dumps were made from it, so it must not change.
func archiveWorld(r *rig.Rig, day int) {
	forecast := sim.Server{Instructions: "Prefer metric units.", Tools: sim.Tools(
		`{"name":"forecast","inputSchema":{"type":"object","properties":{"city":{"type":"string"}}}}`,
		`{"name":"odd","description":"nul \u0000","inputSchema":true,"x-n":9007199254740993}`)}
	flaky, card := sim.Server{Era: sim.Stateless, Tools: sim.Tools(`{"name":"ping"}`)}, `{"serverInfo":{"name":"crm"},"tools":["find"]}`
	r.Add("org.example/gone", "https://gone.example/mcp", sim.Server{})
	if day > 0 {
		forecast.Instructions, flaky.Failure = "Prefer SI units.", sim.Unauthorized
		forecast.Tools[0] = []byte(`{"name":"forecast","inputSchema":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}}`)
		card = `{"serverInfo":{"name":"crm"},"tools":["find","merge"]}`
		r.Registry.Remove("org.example/gone")
	}
	r.Add("com.example/weather", "https://weather.example/mcp", forecast)
	r.Add("com.example/flaky", "https://flaky.example/mcp", flaky)
	r.Add("com.example/chat", "https://chat.example/sse", sim.Server{Era: sim.SSE, Tools: sim.Tools(`{"name":"post"}`)})
	r.Add("com.example/crm", "https://crm.example/api/mcp", sim.Server{})
	r.SetRobots("https://crm.example", sim.Robots{Body: "User-agent: *\nDisallow: /api/\n", Timestamp: true})
	r.SetCard("https://crm.example", card)
	r.Registry.Publish(sim.Listing{Name: "com.example/helpdesk", Version: fmt.Sprint("1.", day), Remotes: sim.Remotes("https://{tenant}.example/mcp")})
}

func writeDump(t *testing.T, dir string) {
	s := newStage(t)
	for day := range 3 {
		s.SetNow(rig.Start.AddDate(0, 0, day))
		archiveWorld(s.Rig, day)
		s.Sweep()
	}
	s.run("retract", "org.example/gone", "--reason", "Its owner asked.", "--yes")
	must(t, os.MkdirAll(dir, 0o755))
	s.run("backup", filepath.Join(dir, "record.dump"))
	for _, table := range dumpedTables {
		s.run("export", table, "--output", filepath.Join(dir, table+".jsonl"))
	}
}

func TestEveryReleasedDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	testdata := filepath.Join(testenv.Root(), "testdata")
	if *newDump != "" {
		writeDump(t, filepath.Join(testdata, *newDump))
	}
	dumps, _ := filepath.Glob(filepath.Join(testdata, "format-*", "record.dump"))
	if len(dumps) == 0 {
		t.Fatal("there is no dump in testdata")
	}
	for _, dump := range dumps {
		t.Run(filepath.Base(filepath.Dir(dump)), func(t *testing.T) {
			url := testenv.Database(t)
			must(t, backup.Restore(t.Context(), url, dump))
			s := stageOn(t, url)
			for _, table := range dumpedTables {
				then, err := os.ReadFile(filepath.Join(filepath.Dir(dump), table+".jsonl"))
				if os.IsNotExist(err) && !slices.Contains(tables, table) {
					continue
				}
				must(t, err)
				expectSameRows(t, table, string(then), s.run("export", table))
			}
			s.run("audit")

			// Its hashes still mean what they meant: the same world gives no change, and a new one a true one.
			s.SetNow(rig.Start.Add(100 * time.Hour))
			archiveWorld(s.Rig, 2)
			if sweep := s.Sweep(); sweep.Changes != 0 || sweep.Visited() != 5 {
				t.Errorf("a sweep of the same world gave %+v", sweep)
			}
			s.Update("https://chat.example/sse", func(server *sim.Server) { server.Tools = nil })
			if sweep := s.Sweep(); sweep.Changes != 1 {
				t.Errorf("a sweep after one change gave %+v", sweep)
			}
		})
	}
}

// expectSameRows checks that each row has every member that it had then. It may have gained others.
func expectSameRows(t *testing.T, table, then, now string) {
	t.Helper()
	old, current := strings.Split(strings.TrimSpace(then), "\n"), strings.Split(strings.TrimSpace(now), "\n")
	if len(old) != len(current) {
		t.Fatalf("%s has %d rows, and had %d", table, len(current), len(old))
	}
	for i := range old {
		var was, is map[string]json.RawMessage
		must(t, json.Unmarshal([]byte(old[i]), &was))
		must(t, json.Unmarshal([]byte(current[i]), &is))
		for name, value := range was {
			if string(is[name]) != string(value) {
				t.Errorf("%s row %d: %s is %s, and was %s", table, i+1, name, is[name], value)
			}
		}
	}
}
