package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

const versionsOffered = 200

type comparePage struct {
	Name, Chosen string
	Sides        [2]compareSide
	// Result is nil unless both sides have a list.
	Result   *toolset.Diff
	Meaning  string
	Warnings []flagWarning
	Diff     *shownDiff
}

type compareSide struct {
	Label, Parameter string
	At               time.Time
	Options          []compareOption
	Endpoint         *store.Endpoint
	Moment           store.Moment
	Link             string
}

type compareOption struct {
	Value, Label string
	Selected     bool
}

var compareView = newView[comparePage]("compare")

// comparePage compares the lists in force at two times: by default, the last two.
func (s *site) comparePage(w http.ResponseWriter, r *http.Request) error {
	server, err := s.namedServer(w, r, "/compare/")
	if server == nil || err != nil {
		return err
	}
	ctx, q, now := r.Context(), pageQuery{r: r}, s.Now()
	from, to := q.moment("from", now), q.moment("to", now)
	if q.err != nil {
		return q.err
	}
	page := comparePage{Name: server.Name, Chosen: r.FormValue("endpoint")}
	var ids []int64
	for _, e := range server.Endpoints {
		if page.Chosen == "" || page.Chosen == e.URL {
			ids = append(ids, e.ID)
		}
	}
	versions, err := s.Store.ListVersions(ctx, ids, versionsOffered)
	if err != nil {
		return err
	}
	versions = slices.CompactFunc(versions, func(a, b store.ListVersion) bool { return a.At.Equal(b.At) })
	if len(versions) > 0 {
		from = cmp.Or(from, versions[min(1, len(versions)-1)].At)
	}
	page.Sides = [2]compareSide{{Label: "From", Parameter: "from", At: from}, {Label: "To", Parameter: "to", At: to}}
	for i := range page.Sides {
		if err := s.fillSide(ctx, &page.Sides[i], server, page.Chosen, versions); err != nil {
			return err
		}
	}
	if before, after := page.Sides[0].Moment.Tools, page.Sides[1].Moment.Tools; before != nil && after != nil {
		diff := toolset.Compare(before, after)
		page.Result, page.Meaning, page.Warnings = &diff, severityMeanings[diff.Severity], flagWarnings(diff.Flags)
		page.Diff = new(textBudget).diff(&q, diff.Details, before, after)
	}
	if q.err != nil {
		return q.err
	}
	return compareView.render(s, w, r, pageMeta{Title: plain.Clip("Compare "+server.Name, 120)}, page)
}

// fillSide reads the state at the side's time, which is the present if it is zero.
func (s *site) fillSide(ctx context.Context, side *compareSide, server *store.Server, url string, versions []store.ListVersion) (err error) {
	const layout = "2006-01-02 15:04"
	var value string
	if !side.At.IsZero() {
		value = exactTime(side.At)
	}
	side.Link = withQuery(serverPath(server.Name), "endpoint", url, "at", value)
	side.Options = []compareOption{{Value: "now", Label: "Now", Selected: value == ""}}
	if value != "" && !slices.ContainsFunc(versions, func(v store.ListVersion) bool { return v.At.Equal(side.At) }) {
		side.Options = append(side.Options, compareOption{value, side.At.Format(layout), true})
	}
	for _, v := range versions {
		label := v.At.Format(layout) + " · " + plain.Count(v.Tools, "tool")
		side.Options = append(side.Options, compareOption{exactTime(v.At), label, v.At.Equal(side.At)})
	}
	at := cmp.Or(side.At, store.EndOfTime)
	if side.Endpoint, err = s.chooseEndpoint(ctx, server, url, at); side.Endpoint == nil {
		return err
	}
	side.Moment, err = s.Store.EndpointMoment(ctx, side.Endpoint.ID, at)
	return err
}
