package crawl_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/crawl"
	"github.com/mcpmonitor/mcp-monitor/internal/demo/sim"
	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
	"github.com/mcpmonitor/mcp-monitor/store"
)

// excluding restarts the crawler with a file of exclusions, and returns a function that rewrites it.
func excluding(t *testing.T, r *rig.Rig, text string) (rewrite func(string)) {
	path := filepath.Join(t.TempDir(), "exclude.txt")
	rewrite = func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	rewrite(text)
	r.Reconfigure(func(o *crawl.Options) { o.ExcludeFile = path })
	return rewrite
}

func expectNoRequest(t *testing.T, r *rig.Rig, parts ...string) {
	t.Helper()
	for _, request := range r.Requests() {
		for _, part := range parts {
			if strings.Contains(request.URL, part) {
				t.Errorf("an excluded URL was requested: %v", request)
			}
		}
	}
}

func TestAnExcludedURLGetsNoRequestByAnyRoad(t *testing.T) {
	r := rig.New(t)
	r.Add("a/host", "https://shut.example/mcp", serving("ping"))
	r.Add("spam/one", "https://gw.example/spam", serving("ping"))
	r.Add("a/alias", "https://GW.example:443/spam", serving("ping"))
	r.Add("a/tenant", "https://gw.example/tenant/mcp", serving("ping"))
	r.Add("a/neighbour", "https://gw.example/neighbour", serving("ping"))
	r.Add("a/message", "https://gw.example/sse", sim.Server{Era: sim.SSE, MessageURL: "/tenant/messages"})
	r.Add("a/redirect", "https://hop.example/mcp", serving("ping"))
	r.Handle("https://hop.example/mcp", sim.Redirect(307, "https://gw.example/spam"))
	r.Add("a/card", "https://card.example/mcp", serving("ping"))
	r.Handle("https://card.example/mcp/server-card", sim.Redirect(302, "https://shut.example/card"))
	r.Add("a/robots", "https://moved.example/mcp", serving("ping"))
	r.Handle("https://moved.example/robots.txt", sim.Redirect(301, "https://shut.example/robots.txt"))
	excluding(t, r, "shut.example # asked\nSpam/* # asked\nhttps://gw.example/tenant/ # asked\n")
	r.Sweep()

	for _, name := range []string{"a/host", "spam/one", "a/alias", "a/tenant", "a/message", "a/redirect", "a/robots"} {
		if e := r.Endpoint(name); e.Status != record.StatusExcluded || !strings.HasSuffix(e.Detail, "reason: asked.") {
			t.Errorf("%s is %s: %s", name, e.Status, e.Detail)
		}
	}
	expect(t, "a neighbour", r.Endpoint("a/neighbour").Status, record.StatusOK)
	expect(t, "one whose card is excluded", r.Endpoint("a/card").Status, record.StatusOK)

	// A worker with no file obeys too: on request, and for a server that is listed later.
	r.Reconfigure()
	stop := r.Run()
	before := r.Endpoint("a/host")
	if _, err := r.Store.RequestRecheck(t.Context(), before.ID, r.Now()); err != nil {
		t.Fatal(err)
	}
	r.Await("the check", func() bool { return r.Endpoint("a/host").CheckedAt.After(*before.CheckedAt) })
	stop()
	r.Add("spam/two", "https://late.example/mcp", serving("ping"))
	r.Sweep()
	expectNoRequest(t, r, "shut.example", "late.example", "/spam", "/tenant/")
	expect(t, "status changes", len(r.Changes(record.KindStatus)), 0)
}

func TestAnExclusionLastsUntilItsLineIsRemoved(t *testing.T) {
	r := withWeather(t)
	r.ResetLog()
	rewrite := excluding(t, r, weather+" # its owner asked")
	change := sweepExpecting(t, r, "status info unwatched")[0]
	expect(t, "the summary", change.Summary, "ok → excluded: Whoever runs this monitor excluded it, and gave this reason: its owner asked.")
	expect(t, "the tools in force", *r.Endpoint(weather).Tools, 1)

	rewrite("not a pattern\n")
	sweep, err := r.Crawler.Crawl(t.Context(), store.ScopeAll)
	if err != nil || sweep.Outage || !strings.Contains(sweep.Problem, "line 1") {
		t.Errorf("a sweep with a malformed file: %+v, %v", sweep, err)
	}
	expect(t, "failures", r.Count(`SELECT failures FROM endpoints`), 0)
	expectNoRequest(t, r, "weather.example")

	rewrite("")
	r.Advance(time.Minute)
	r.SweepScope(store.ScopeDue)
	expect(t, "the status once lifted", r.Endpoint(weather).Status, record.StatusOK)
	expect(t, "the next change", *sweepExpecting(t, r, "status info")[0].After, "ok")
}

func TestAnExcludedSpammerSilencesNobodyElse(t *testing.T) {
	r := withWeather(t)
	r.Add("a/redirect", "https://hop.example/mcp", serving("ping"))
	r.Handle("https://hop.example/mcp", sim.Redirect(307, "https://end.example/mcp"))
	r.Serve("https://end.example/mcp", serving("ping"))
	r.Sweep()
	r.Advance(time.Hour)
	victim := r.Endpoint(weather).URL
	r.Registry.Publish(sim.Listing{Name: "spam/all", Remotes: sim.Remotes(
		victim, strings.Replace(victim, "https://weather", "http://WEATHER", 1)+"/", "https://weather.example/robots.txt",
		"https://end.example/mcp", "https://own.example/mcp")})
	excluding(t, r, "spam/* # spam\n")
	var log testenv.Output
	r.Crawler.Log = slog.New(slog.NewTextHandler(&log, nil))
	r.Sweep()
	r.Registry.Remove("spam/all")
	r.Sweep()

	for _, name := range []string{weather, "a/redirect"} {
		expect(t, name, r.Endpoint(name).Status, record.StatusOK)
	}
	expect(t, "status changes", len(r.Changes(record.KindStatus)), 0)
	expectNoRequest(t, r, "own.example")
	for _, want := range []string{"first=" + weather + " line=" + victim, "first=a/redirect line=https://end.example/mcp"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q:\n%s", want, &log)
		}
	}
}

func TestServeShowsAnEditOfTheExclusionsWithNoSweep(t *testing.T) {
	r := withWeather(t)
	rewrite := excluding(t, r, weather)
	r.Sweep()
	sweeps := r.Count(`SELECT count(*) FROM sweeps`)
	r.Run()
	excluded := func() bool {
		server, err := r.Store.AssessServer(t.Context(), weather, r.Now())
		return err == nil && server.Endpoints[0].Status == record.StatusExcluded
	}
	expect(t, "excluded at first", excluded(), true)
	rewrite("")
	r.Await("the line to be lifted", func() bool { return !excluded() })
	rewrite(weather)
	r.Await("the line to be obeyed", excluded)
	rewrite("https://")
	r.Await("a bad edit to be reported", func() bool { return strings.Contains(r.Crawler.Problem(), "--exclude cannot be read") })
	rewrite(weather)
	r.Await("the report to end with it", func() bool { return r.Crawler.Problem() == "" })
	expect(t, "sweeps", r.Count(`SELECT count(*) FROM sweeps`), sweeps)
}
