package crawl_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/demo/sim"
	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
)

func TestABalancersCookieIsHandedBackWithinOneRead(t *testing.T) {
	t.Parallel()
	const behind = "https://pool.weather.example/mcp"
	r := rig.New(t)
	r.Registry.Publish(sim.Listing{Name: weather, Remotes: sim.Remotes(weatherURL)})
	r.Handle(weatherURL, sim.Static{Status: 308, Header: http.Header{"Location": {behind}, "Set-Cookie": {"front=1; Path=/; Domain=weather.example"}}})
	r.Handle(behind, sim.Replicas(3, serving("forecast")))
	for range 2 {
		before := len(r.RequestsTo(behind))
		r.Sweep()
		expect(t, "status", r.Endpoint(weather).Status, record.StatusOK)
		expect(t, "the cookie on a read's first request", r.RequestsTo(behind)[before].Header.Get("Cookie"), "")
	}
}

func TestTheNewEraIsSoughtDailyAndBreaksNobody(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Add(weather, weatherURL, sim.Server{Tools: sim.Tools(`{"name":"a","execution":{"taskSupport":"optional"}}`)})
	r.Sweep()
	newEra := func(s *sim.Server) { r.Update(weatherURL, func(old *sim.Server) { old.NewEra = s }) }
	same := &sim.Server{Tools: sim.Tools(`{"name":"a"}`)}
	newEra(same)
	r.Advance(6 * time.Hour)
	before := len(r.RequestsTo(weatherURL))
	sweepExpecting(t, r)
	expect(t, "requests with no probe due", len(r.RequestsTo(weatherURL))-before, 4)
	r.Advance(day)
	sweepExpecting(t, r, "tools info", "instructions info")

	// One sweep's error does not send us back; a lasting one does.
	newEra(&sim.Server{Failure: sim.InternalError})
	sweepExpecting(t, r)
	newEra(same)
	sweepExpecting(t, r)
	newEra(&sim.Server{Failure: sim.Unauthorized})
	sweepExpecting(t, r)
	sweepExpecting(t, r, "tools info", "instructions info")

	newEra(&sim.Server{Tools: tools("b", "c")})
	r.Advance(day)
	sweepExpecting(t, r, "tools breaking", "instructions info")
}

func TestAHostThatIsDownIsNotWaitedForAtEachEndpoint(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	waited := 0
	urls := addMany(r, "https://down.example/%d", 12)
	for _, url := range urls {
		r.Handle(url, sim.Static{Status: http.StatusBadGateway})
	}
	r.Sweep()
	for _, url := range urls {
		waited += len(r.RequestsTo(url)) - 3 // one for each era
	}
	if waited < 3 || waited > 4 {
		t.Errorf("%d endpoints were asked again", waited)
	}
}

func TestARedirectToADisallowedLoginPageIsSignIn(t *testing.T) {
	t.Parallel()
	r := withWeather(t)
	r.SetRobots(weatherURL, disallow("/login"))
	r.Handle(weatherURL, sim.Redirect(302, "/login?next=/api/mcp"))
	sweepExpecting(t, r)
	c := sweepExpecting(t, r, "status breaking unwatched")[0]
	expect(t, "status", *c.After, "auth-required")
}

func TestAChallengeInThePlaceOfRobotsIsNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	urls := addMany(r, "https://host%d.example/mcp", 3)
	r.SetRobots(urls[0], sim.Robots{Status: 429, Header: http.Header{"X-Vercel-Mitigated": {"challenge"}, "Retry-After": {"600"}}})
	r.SetRobots(urls[1], sim.Robots{Status: 503, Body: "<html><title>Just a moment...</title>"})
	r.SetRobots(urls[2], sim.Robots{Status: 503, Body: "<html><title>Maintenance</title>"})
	r.Sweep()
	for i, want := range []record.Status{record.StatusBlocked, record.StatusBlocked, record.StatusRobotsUnreachable} {
		if e := r.Endpoint(nameOf(urls[i])); e.Status != want || !strings.Contains(e.Detail, "robots.txt") {
			t.Errorf("%s is %s: %s", urls[i], e.Status, e.Detail)
		}
	}
}

func TestACardThatIsLinkedByEverNewURLsIsNotCachedWithoutEnd(t *testing.T) {
	t.Parallel()
	r := withWeather(t)
	for day := range 10 {
		card := fmt.Sprintf("https://weather.example/cards/%d.json", day)
		r.Handle(card, sim.JSON(`{"serverInfo":{"name":"one"},"tools":["one"]}`))
		r.Handle("https://weather.example/.well-known/ai-catalog.json", sim.JSON(`{"entries":[{"type":"application/mcp-server-card+json","url":"`+card+`"}]}`))
		r.Sweep()
		expect(t, "the card in force", r.Count(`SELECT count(*) FROM document_periods WHERE url = $1 AND ended_at IS NULL`, card), 1)
	}
	expect(t, "copies", r.Count(`SELECT count(*) FROM documents`), 6)
}
