package crawl_test

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/crawl"
	"github.com/mcpmonitor/mcp-monitor/internal/demo/sim"
	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
)

func TestASleepingHostIsAskedOnceMore(t *testing.T) {
	t.Parallel()
	const delay = 300 * time.Millisecond
	r := rig.New(t, func(o *crawl.Options) { o.WakeDelay = delay })
	hosts := map[string]struct {
		status, failures int
		retryAfter       string
		asked            int
		gap              time.Duration
		want             record.Status
	}{
		"asleep":  {503, 1, "", 2, delay, record.StatusOK},
		"gateway": {502, 1, "", 2, delay, record.StatusOK},
		"soon":    {503, 1, "1", 2, time.Second, record.StatusOK},
		"down":    {503, 9, "", 2, delay, record.StatusRobotsUnreachable},
		"later":   {503, 1, "3600", 1, 0, record.StatusRobotsUnreachable},
		"broken":  {500, 1, "", 1, 0, record.StatusRobotsUnreachable},
	}
	for name, host := range hosts {
		var asked atomic.Int32
		r.Add(name, "https://"+name+".example/mcp", serving("ping"))
		r.HandleFunc("https://"+name+".example/robots.txt", func(w http.ResponseWriter, _ *http.Request) {
			if int(asked.Add(1)) <= host.failures {
				w.Header().Set("Retry-After", host.retryAfter)
				w.WriteHeader(host.status)
			}
		})
	}
	r.Sweep()
	for name, host := range hosts {
		asked := r.RequestsTo("https://" + name + ".example/robots.txt")
		if gap := asked[len(asked)-1].Time.Sub(asked[0].Time); len(asked) != host.asked || gap < host.gap {
			t.Errorf("%s: robots.txt was asked for %d times, over %v", name, len(asked), gap)
		}
		expect(t, name, r.Endpoint(name).Status, host.want)
	}
}

func TestHostsThatAnUpgradeCanReadHaveNotChanged(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	url := func(name string) string { return "https://" + name + ".example/mcp" }
	for _, name := range []string{"asleep", "closed", "broken", "guarded"} {
		r.Add(name, url(name), serving("ping"))
		r.SetRobots(url(name), sim.Robots{Status: http.StatusServiceUnavailable})
	}
	r.SetRobots(url("broken"), sim.Robots{Status: http.StatusInternalServerError})
	r.SetRobots(url("guarded"), disallow("/admin"))
	r.Handle(url("guarded"), sim.AccessDenied)
	r.Add("down", url("down"), serving("ping"))
	r.Sweep()
	r.SetRobots(url("down"), sim.Robots{Status: http.StatusServiceUnavailable})
	r.Sweep()
	r.Sweep()

	migration, err := os.ReadFile("../../migrations/00028_reachable.sql")
	expect(t, "error", err, nil)
	execSQL(t, r, string(migration))
	r.SetRobots(url("asleep"), disallow("/admin"))
	r.SetRobots(url("broken"), disallow("/admin"))
	r.SetRobots(url("down"), disallow("/admin"))
	r.SetRobots(url("closed"), disallow("/"))
	r.Handle(url("guarded"), sim.Static{Status: 403, Body: `{"jsonrpc":"2.0","error":{"code":-32000,"message":"Invalid Host: guarded.example"},"id":null}`})
	r.Sweep()
	r.Sweep()
	expect(t, "status", r.Endpoint("guarded").Status, record.StatusHTTPError)
	var logged []string
	for _, c := range r.Changes(record.KindStatus, record.KindRobots) {
		logged = append(logged, c.Server+" "+record.OrZero(c.After))
	}
	expect(t, "the log", strings.Join(logged, ", "), "down robots-unreachable, broken ok, down ok")

	// The marks are spent.
	r.SetRobots(url("closed"), disallow("/admin"))
	sweepExpecting(t, r, "robots info", "baseline info")
	r.SetRobots(url("asleep"), disallow("/"))
	sweepExpecting(t, r, "robots info unwatched")
}
