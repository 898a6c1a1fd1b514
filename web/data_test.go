package web

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/mcpmonitor/mcp-monitor/internal/export"
	"github.com/mcpmonitor/mcp-monitor/internal/sim"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv/browser"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
	"github.com/mcpmonitor/mcp-monitor/store"
)

func TestTheDataPage(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	site := serveSite(t, r)
	site.page("/data", "The record is empty so far", "No server has been listed yet")

	r.Add("com.example/a", "https://a.example/mcp", sim.Server{Tools: sim.Tools(`{"name":"one"}`)})
	for _, name := range []string{"b", "c", "d"} {
		r.Add("com.example/"+name, "https://"+name+".example/api/mcp", sim.Server{})
		r.SetRobots("https://"+name+".example", sim.Robots{Body: "User-agent: *\nAllow: /\nDisallow: /api/\n"})
	}
	r.Add("com.example/e", "https://e.example/%3Cb%3E", sim.Server{})
	r.SetRobots("https://e.example", sim.Robots{Body: "User-agent: *\nDisallow: /<b>\n"})
	r.Sweep()
	r.Advance(20 * 24 * time.Hour) // to a Sunday
	r.Serve("https://a.example/mcp", sim.Server{})
	r.Registry.Delete("com.example/d")
	r.Sweep()

	t.Run("gives each plot's figures as CSV", func(t *testing.T) {
		for file, want := range map[string]string{
			"servers-listed.csv":    "day,servers\n2026-03-02,5\n2026-03-22,4\n",
			"share-by-status.csv":   "status,endpoints,share\nrobots-disallowed,3,0.750000\nok,1,0.250000\n",
			"disallowing-rules.csv": "rule,endpoints,hosts\nDisallow: /api/,2,2\nDisallow: /<b>,1,1\n",
			"changes-a-week.csv": "week,breaking,additive,wording,info,noise,first_sightings\n" +
				"2026-03-02,0,0,0,4,0,6\n2026-03-09,0,0,0,0,0,0\n2026-03-16,1,0,0,1,0,0\n",
		} {
			site.page("/data", `href="/data/`+file)
			if got := site.page("/data/" + file); got != want {
				t.Errorf("%s: got %s", file, got)
			}
		}
		if got := site.get("/data/other.csv"); got.status != 404 {
			t.Errorf("got %d", got.status)
		}
	})
	t.Run("shows the survey, rules as text, and every column", func(t *testing.T) {
		page := site.page("/data", "4 listed servers", "2 of 3: 2 wrongly allowed, 0 wrongly refused", "Disallow: /&lt;b&gt;")
		for _, table := range export.Tables() {
			_, section, _ := strings.Cut(page, `id="table-`+table.Name)
			section, _, _ = strings.Cut(section, "</table>")
			if got := strings.Count(section, `scope="row"`); got != len(table.Columns) {
				t.Errorf("%s has %d of %d columns", table.Name, got, len(table.Columns))
			}
		}
	})
	t.Run("is accessible, and fits a phone", func(t *testing.T) {
		tab := browser.New(t)
		if err := chromedp.Do(tab, chromedp.EmulateViewport(360, 740), chromedp.Navigate(site.URL+"/data")); err != nil {
			t.Fatal(err)
		}
		width, err := chromedp.Run(tab, chromedp.Evaluate[int](
			`document.querySelectorAll("details").forEach(d => d.open = true); document.documentElement.scrollWidth`))
		if err != nil || width > 360 {
			t.Errorf("it is %d wide: %v", width, err)
		}
		spilling, err := chromedp.Run(tab, chromedp.Evaluate[int](
			`[...document.querySelectorAll(".plots section")].filter(s => s.scrollHeight > s.clientHeight || s.scrollWidth > s.clientWidth).length`))
		if err != nil || spilling > 0 {
			t.Errorf("%d plots spill out of their boxes: %v", spilling, err)
		}
		for _, violation := range browser.Violations(tab, t) {
			t.Error(violation)
		}
	})
}

func TestNobodyWaitsForTheRecountOfALargeRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var counts atomic.Int64
		results := make(chan error)
		cache := figureCache[int64]{slow: true, log: slog.New(slog.DiscardHandler), count: func(_ context.Context, mark store.RecordMark) (int64, error) {
			counts.Add(1)
			return mark.Seq, <-results
		}}
		expect := func(seq, want, wantCounts int64) {
			t.Helper()
			var got int64
			if figures, err := cache.get(t.Context(), store.RecordMark{Seq: seq, Endpoints: smallRecord + 1}, time.Now()); err != nil {
				t.Fatal(err)
			} else if figures != nil {
				got = figures.Figures
			}
			if synctest.Wait(); got != want || counts.Load() != wantCounts {
				t.Errorf("got the figures of %d after %d counts; want %d after %d", got, counts.Load(), want, wantCounts)
			}
		}
		finish := func(err error) {
			results <- err
			synctest.Wait()
		}
		expect(1, 0, 1)
		expect(1, 0, 1)
		finish(nil)
		expect(2, 1, 1)
		time.Sleep(recountPause)
		expect(2, 1, 2)
		finish(errors.New("lost"))
		expect(2, 1, 3)
		finish(nil)
		expect(2, 2, 3)
	})
}
