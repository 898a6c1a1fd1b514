package web

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

func init() {
	mounts = append(mounts, func(s *site) {
		h := &homeHandler{site: s}
		h.rivers.ofLog = true
		s.handle("GET /{$}", h.serve)
	})
}

type homeHandler struct {
	*site
	overviews pageCache[time.Time, *homeOverview] // by today's date
	rivers    pageCache[riverQuery, *changeRiver]
	last      lastPage[homeKey]
}

type homeKey struct {
	overview *homeOverview
	river    *changeRiver
	query    string
}

type homePage struct {
	*homeOverview
	River               *changeRiver
	Tabs                []pageTab
	Filtered            bool
	Feed, Newest, Older string
}

// homeOverview is what the front page says of the whole record.
type homeOverview struct {
	Statuses            []homeStatus
	Endpoints, Readable int
	Running             *store.Sweep
	Last                *sweepAccount
	Outage              bool
	Plot                dayPlot
}

type homeStatus struct {
	Status    store.Status
	Endpoints int
}

var homeView = newView[homePage]("home")

func (h *homeHandler) serve(w http.ResponseWriter, r *http.Request) error {
	ctx, q := r.Context(), pageQuery{r: r}
	asked := riverQuery{severity: q.severity("severity"), before: q.number("before")}
	if q.err != nil {
		return q.err
	}
	revision, err := h.Store.Revision(ctx)
	if err != nil {
		return err
	}
	page := homePage{
		Tabs: q.severityTabs(asked.severity), Filtered: asked.severity.AtLeast(toolset.Info),
		Feed: withQuery("/feed.atom", "severity", string(asked.severity)),
	}
	today := h.Now().UTC().Truncate(oneDay)
	if page.homeOverview, err = h.overviews.get(ctx, today, revision, func() (*homeOverview, error) { return h.overview(ctx, today) }); err != nil {
		return err
	}
	if page.River, err = h.rivers.get(ctx, asked, revision, func() (*changeRiver, error) { return readRiver(ctx, h.Store, asked) }); err != nil {
		return err
	}
	if asked.before > 0 {
		page.Newest = q.link("before", "")
	}
	if page.River.older > 0 {
		page.Older = q.link("before", strconv.FormatInt(page.River.older, 10))
	}
	return h.last.serve(w, homeKey{page.homeOverview, page.River, r.URL.RawQuery}, func() ([]byte, error) {
		return homeView.draw(h.site, r, frame{Title: "Changes", Feed: page.Feed}, page)
	})
}

func (h *homeHandler) overview(ctx context.Context, today time.Time) (*homeOverview, error) {
	counts, err := h.Store.CountByStatus(ctx)
	if err != nil {
		return nil, err
	}
	o := &homeOverview{Readable: counts[store.StatusOK]}
	for _, status := range store.Statuses() {
		if n := counts[status]; n > 0 {
			o.Statuses = append(o.Statuses, homeStatus{status, n})
			if status != store.StatusDelisted {
				o.Endpoints += n
			}
		}
	}
	latest, err := h.Store.LatestSweep(ctx)
	if err != nil {
		return nil, err
	}
	last, err := h.Store.LastPullingSweep(ctx)
	if err != nil {
		return nil, err
	}
	if last != nil {
		o.Last, o.Outage = accountOfSweep(last), last.Outage
	}
	if latest != nil {
		o.Outage = o.Outage || latest.Outage
		if latest.EndedAt == nil && (latest.Scope != store.ScopeDue || last == nil) {
			o.Running = latest
		}
	}
	first := today.AddDate(0, 0, 1-plotDays)
	days, err := h.Store.CountByDay(ctx, first, today)
	o.Plot = plotChanges(first, days)
	return o, err
}
