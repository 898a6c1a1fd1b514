package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/demo/sim"
	"github.com/mcpmonitor/mcp-monitor/internal/postgres/backup"
	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
	"github.com/mcpmonitor/mcp-monitor/store"
)

var newDump = flag.String("dump", "", "write testdata/`NAME`: a dump of the present format, with its exports and the files that users keep")

var tables = []string{"changes", "endpoints", "tools", "robots", "observations"}

// dumpedTables are those that a new dump is exported with. An older dump has fewer.
var dumpedTables = slices.Concat(tables, []string{"servers", "cards", "instructions", "sign_ins", "prompts", "redirects"})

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

// documentsWorld adds what dumps hold from format 3 on: a sign-in, prompts and a redirect,
// each of which changes after day 0. Like archiveWorld, it must not change.
func documentsWorld(r *rig.Rig, day int) {
	scopes, prompt, target := []string{"read"}, `{"name":"plan"}`, "https://notes-eu.example/mcp"
	if day > 0 {
		scopes, prompt, target = []string{"read", "write"}, `{"name":"plan","description":"Plans a week."}`, "https://notes-us.example/mcp"
	}
	r.Add("com.example/mail", "https://mail.example/mcp", sim.Server{})
	r.ServeIssuer("https://login.example")
	r.RequireSignIn("https://mail.example/mcp", sim.SignIn{Issuers: []string{"https://login.example"}, Scopes: scopes})
	r.Add("com.example/notes", "https://notes.example/mcp", sim.Server{})
	r.Handle("https://notes.example/mcp", sim.Redirect(http.StatusTemporaryRedirect, target))
	r.Serve(target, sim.Server{Tools: sim.Tools(`{"name":"note"}`), Prompts: sim.Tools(prompt)})
}

func writeDump(t *testing.T, dir string) {
	s := newStage(t)
	for day := range 3 {
		s.SetNow(rig.Start.AddDate(0, 0, day))
		archiveWorld(s.Rig, day)
		documentsWorld(s.Rig, day)
		s.Sweep()
	}
	s.run("retract", "org.example/gone", "--reason", "Its owner asked.", "--yes")
	must(t, os.MkdirAll(dir, 0o755))
	key := "--log-key=" + filepath.Join(dir, "log.key") // made here; it signs nothing else
	s.run("dataset", filepath.Join(dir, "dataset"), "--format=jsonl", key)
	web := s.start("serve", "--role=web", "--listen=127.0.0.1:0", key)
	evidence := fmt.Sprintf("/changes/%d/evidence.json", s.Changes(record.KindTools)[0].Seq)
	for name, route := range map[string]string{"checkpoint": "/log/checkpoint", "evidence.json": evidence} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(get(t, s.site(web)+route)), 0o600))
	}
	web.signal(syscall.SIGTERM)
	must(t, os.Remove(filepath.Join(dir, "log.key.checkpoint")))
	s.run("check", "https://weather.example/mcp", "https://chat.example/sse", "https://mail.example/mcp", "https://notes.example/mcp",
		"--update", "--skip=https://mail.example/mcp=sign-in", "--lock", filepath.Join(dir, "mcp.lock"))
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
			must(t, s.Store.Reclassify(t.Context())) // as serve does: standing flags are null until then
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
			endpoints := 5
			if filepath.Base(filepath.Dir(dump)) >= "format-3" {
				documentsWorld(s.Rig, 2)
				endpoints += 2
			}
			if sweep := s.Sweep(); sweep.Changes != 0 || sweep.Visited() != endpoints {
				t.Errorf("a sweep of the same world gave %+v", sweep)
			}
			s.Update("https://chat.example/sse", func(server *sim.Server) { server.Tools = nil })
			if sweep := s.Sweep(); sweep.Changes != 1 {
				t.Errorf("a sweep after one change gave %+v", sweep)
			}
			if dir := filepath.Dir(dump); filepath.Base(dir) != "format-1" { // which is the database alone
				s.useKeptFiles(dir)
			}
		})
	}
}

func TestADatabaseIsNotMigratedUnderAnOlderMonitor(t *testing.T) {
	t.Parallel()
	url := testenv.Database(t)
	must(t, backup.Restore(t.Context(), url, filepath.Join(testenv.Root(), "testdata", "format-2", "record.dump")))
	older, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer older.Close(t.Context())
	_, err = older.Exec(t.Context(), `SELECT pg_advisory_lock(x'6d6f02'::integer, 7)`) // as its worker does
	must(t, err)
	if _, err := store.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), "an older monitor is still running") {
		t.Fatalf("got %v", err)
	}
	_, err = older.Exec(t.Context(), `SELECT pg_advisory_unlock_all(), (SELECT count(*) FROM cards)`) // a table that the migration drops
	must(t, err)
	db, err := store.Open(t.Context(), url)
	must(t, err)
	db.Close()
}

// useKeptFiles checks a release's key, checkpoint, dataset, evidence and lock, after the chat server has lost its tool.
func (s *stage) useKeptFiles(dir string) {
	s.t.Helper()
	key := filepath.Join(s.t.TempDir(), "log.key") // the signer writes beside it
	for from, to := range map[string]string{"log.key": key, "checkpoint": key + ".checkpoint"} {
		text, err := os.ReadFile(filepath.Join(dir, from))
		must(s.t, err)
		must(s.t, os.WriteFile(to, text, 0o600))
	}
	site := s.site(s.start("serve", "--role=web", "--listen=127.0.0.1:0", "--log-key", key))
	s.run("verify", site, "--proxy=", "--checkpoint", filepath.Join(dir, "checkpoint"))
	s.run("verify", filepath.Join(dir, "dataset"), "--signed-sums")
	s.run("verify", filepath.Join(dir, "evidence.json"))
	lock := "--lock=" + filepath.Join(dir, "mcp.lock")
	s.run("check", "https://weather.example/mcp", lock)
	if p := s.start("check", lock); p.wait() != 1 || !strings.Contains(p.out.String(), "post") {
		s.t.Errorf("check did not fail for the tool that is gone: %s%s", &p.out, &p.err)
	}
}

var harmMember = regexp.MustCompile(`"harm":"[a-z-]*",`)

// expectSameRows checks that each row has every member that it had then. It may have gained others.
func expectSameRows(t *testing.T, table, then, now string) {
	t.Helper()
	old, current := slices.Collect(strings.Lines(then)), slices.Collect(strings.Lines(now))
	if len(old) != len(current) {
		t.Fatalf("%s has %d rows, and had %d", table, len(current), len(old))
	}
	for i := range old {
		var was, is map[string]json.RawMessage
		must(t, json.Unmarshal([]byte(old[i]), &was))
		must(t, json.Unmarshal([]byte(current[i]), &is))
		for name, value := range was {
			if name == "findings" && !harmMember.Match(value) { // a finding may have gained this member
				is[name] = harmMember.ReplaceAll(is[name], nil)
			}
			if name == "findings" && string(value) != "null" { // an array of objects, which may gain members too
				expectSameRows(t, table+" findings", asLines(t, value), asLines(t, is[name]))
			} else if string(is[name]) != string(value) {
				t.Errorf("%s row %d: %s is %s, and was %s", table, i+1, name, is[name], value)
			}
		}
	}
}

// asLines returns a JSON array's elements, one on a line.
func asLines(t *testing.T, array json.RawMessage) string {
	var elements []json.RawMessage
	must(t, json.Unmarshal(array, &elements))
	var lines string
	for _, element := range elements {
		lines += string(element) + "\n"
	}
	return lines
}
