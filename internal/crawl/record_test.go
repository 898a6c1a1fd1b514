package crawl_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/demo/sim"
	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
)

func TestAChangeOfToolsIsRecordedOnceWithItsWindow(t *testing.T) {
	t.Parallel()
	r := withWeather(t)
	r.Advance(time.Hour)
	sweepExpecting(t, r)
	old := r.Endpoint(weather)

	r.Advance(time.Hour)
	r.Serve(weatherURL, serving("alerts"))
	c := sweepExpecting(t, r, "tools breaking")[0]
	now := r.Endpoint(weather)
	expect(t, "previous_at", *c.PreviousAt, *old.LastReadAt)
	expect(t, "at", c.At, *now.LastReadAt)
	expect(t, "before", *c.Before, *old.Digest)
	expect(t, "after", *c.After, *now.Digest)
	sweepExpecting(t, r)
}

func TestAVisitThatFindsNothingNewAddsNoRow(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Add("a/stateless", "https://a.example/mcp", sim.Server{Era: sim.Stateless, Tools: tools("one", "two")})
	r.Add("b/sse", "https://b.example/sse", sim.Server{Era: sim.SSE, Tools: tools("one")})
	r.Add("c/refused", "https://c.example/api/mcp", serving("one"))
	r.Add("d/down", "https://d.example/mcp", sim.Server{Failure: sim.InternalError})
	r.SetRobots("https://a.example", sim.Robots{Body: "User-agent: *\nDisallow: /admin\n", Timestamp: true})
	r.SetRobots("https://c.example", sim.Robots{Body: "User-agent: *\nDisallow: /api/\n", Timestamp: true})
	r.SetCard("https://c.example", `{"serverInfo":{"name":"c"},"tools":["one"]}`)
	r.Sweep()
	rows := r.Rows()

	// Neither the order of tools and members nor their spacing is a change.
	r.Update("https://a.example/mcp", func(s *sim.Server) {
		s.Tools = sim.Tools(`{ "inputSchema": {"type": "object"}, "description": "Does it.", "name": "two" }`, string(s.Tools[0]))
	})
	for range 3 {
		r.Advance(6 * time.Hour)
		sweepExpecting(t, r)
	}
	expect(t, "rows", r.Rows(), rows)
	expect(t, "runs seen four times", r.Count(`SELECT count(*) FROM observations WHERE reads = 4 AND longest_gap >= '6h'`), 4)
	expect(t, "verdicts not seen four times", r.Count(`SELECT count(*) FROM verdicts WHERE times <> 4`), 0)
	expect(t, "bytes charged for new copies of a robots.txt", r.Count(`SELECT stored_bytes FROM hosts WHERE name = 'c.example'`), 0)
}

func TestWhatWasServedIsWhatIsStored(t *testing.T) {
	t.Parallel()
	served := sim.Tools(
		`{"name":"odd","description":"nul \u0000 lone \ud800","inputSchema":true,"x-unknown":{"n":9007199254740993, "f":1.50}}`,
		`{"name":"odd"}`, `42`)
	r := rig.New(t)
	r.Add(weather, weatherURL, sim.Server{Tools: served})
	r.Add("com.example/twin", "https://twin.example/mcp", sim.Server{Tools: served})
	r.Sweep()
	expect(t, "definitions", r.Count(`SELECT count(*) FROM definitions`), 3)
	for _, raw := range served {
		expect(t, string(raw), r.Count(`SELECT count(*) FROM definitions WHERE raw = $1`, []byte(raw)), 1)
	}
	if e := r.Endpoint(weather); *e.Tools != 3 || e.Digest != nil {
		t.Errorf("a list with a repeated name has all its tools and no digest; got %+v", e)
	}

	// The published digest cannot tell these two integers apart.
	r.Update(weatherURL, func(s *sim.Server) {
		s.Tools = append(sim.Tools(strings.Replace(string(served[0]), "993", "992", 1)), served[1:]...)
	})
	r.Sweep()
	if changes := r.Changes(record.KindTools); len(changes) != 1 || !bytes.Contains(changes[0].Details, []byte("9007199254740993")) {
		t.Errorf("got %+v", changes)
	}
}

func TestAServerThatFlipsRepeatsItsChanges(t *testing.T) {
	t.Parallel()
	r := withWeather(t)
	flip := func(names ...string) *int64 {
		r.Advance(time.Hour)
		r.Serve(weatherURL, serving(names...))
		r.Sweep()
		changes := r.Changes(record.KindTools)
		return changes[len(changes)-1].Repeats
	}
	if flip("forecast", "alerts") != nil || flip("forecast") != nil {
		t.Error("a first change is no repeat")
	}
	expect(t, "repeats", *flip("forecast", "alerts"), r.Changes(record.KindTools)[0].Seq)
	r.Advance(8 * day)
	if flip("forecast") != nil {
		t.Error("a change made more than a week ago is not repeated")
	}
}

func TestWhatAServerSaysOfItselfIsAnInstructionsChange(t *testing.T) {
	t.Parallel()
	r := withWeather(t)
	r.Update(weatherURL, func(s *sim.Server) { s.Instructions = "Prefer metric units." })
	sweepExpecting(t, r, "instructions wording")
	r.Update(weatherURL, func(s *sim.Server) { s.Version = "2.0.0" })
	sweepExpecting(t, r, "instructions info")
	r.Update(weatherURL, func(s *sim.Server) { s.Era = sim.Stateless })
	sweepExpecting(t, r, "instructions info")
	expect(t, "protocol", *r.Endpoint(weather).Protocol, "2026-07-28")
	sweepExpecting(t, r)
}

func TestAMovedServersListIsComparedWithTheOldURLs(t *testing.T) {
	t.Parallel()
	r := withWeather(t)
	old := r.Endpoint(weather)
	r.Add(weather, "https://elsewhere.example/mcp", sim.Server{Failure: sim.InternalError})
	sweepExpecting(t, r, "registry breaking host-moved")
	r.Add(weather, "https://elsewhere.example/v2/mcp", serving("forecast", "alerts"))
	c := sweepExpecting(t, r, "registry breaking", "tools additive host-moved")[1]
	expect(t, "before", *c.Before, *old.Digest)
	expect(t, "previous_at", *c.PreviousAt, *old.LastReadAt)

	r.Add(weather, "https://elsewhere.example/v3/mcp", serving("forecast", "alerts"))
	sweepExpecting(t, r, "registry breaking", "baseline info")
}

func TestEveryQuirkIsReadAndARepeatVisitIsCheap(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	want := map[string]int{}
	for era, name := range []string{"streamable", "stateless", "sse"} {
		for _, quirk := range append(sim.Quirks(), "none") {
			server := sim.Server{Era: sim.Era(era), Tools: tools("one", "two", "three"), PageSize: 2}
			if quirk != "none" {
				server.Quirks = []sim.Quirk{quirk}
			}
			url := "https://" + string(quirk) + ".example/" + name
			// Every entry names Streamable HTTP, so a third of them are wrong.
			r.Registry.Publish(sim.Listing{Name: url, Remotes: sim.Remotes(url)})
			r.Serve(url, server)
			want[url] = len(server.Served())
		}
	}
	r.Sweep()
	for url, n := range want {
		if e := r.Endpoint(url); e.Status != record.StatusOK || *e.Tools != n {
			t.Errorf("%s: %s, %s", url, e.Status, e.Detail)
		}
	}
	rows := r.Rows()
	r.ResetLog()
	sweepExpecting(t, r)
	expect(t, "rows", r.Rows(), rows)
	for url, want := range map[string][]string{
		"https://none.example/stateless":  {"server/discover", "tools/list", "tools/list"},
		"https://none.example/streamable": {"initialize", "notifications/initialized", "tools/list", "tools/list", ""},
	} {
		var got []string
		for _, request := range r.RequestsTo(url) {
			got = append(got, request.RPC)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s was sent %q, want %q", url, got, want)
		}
	}
}
