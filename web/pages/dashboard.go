package pages

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/toolset"
	"github.com/mcpmonitor/mcp-monitor/web/site"
)

const (
	// dashboardRows lets any list of names fit on one page.
	dashboardRows = site.MaxSelectorElements
	// mostRanked bounds the servers that one request assesses. A larger selection is paged by name.
	mostRanked = 2000
)

// dashboardPage is /servers with a selector and no search.
type dashboardPage struct {
	Picked         site.Selection
	Rows           []record.Assessed
	ByName         bool // only the rows of this page are ranked
	Page, Pages    int
	Previous, Next string
}

var dashboardView = site.NewView[dashboardPage](templates, "dashboard")

func (s *Handlers) dashboard(w http.ResponseWriter, r *http.Request, picked site.Selection) error {
	ctx, q := r.Context(), site.Query{Request: r}
	page := dashboardPage{Picked: picked, Pages: max(1, (len(picked.Names)+dashboardRows-1)/dashboardRows)}
	if page.Page = int(min(max(q.Number("page"), 1), int64(page.Pages))); q.Err != nil {
		return q.Err
	}
	names := picked.Names
	if page.ByName = len(names) > mostRanked; page.ByName {
		names = pageOf(names, page.Page)
	}
	var err error
	if page.Rows, err = s.Store.RankServers(ctx, names, s.Now()); err != nil {
		return err
	}
	if !page.ByName {
		page.Rows = pageOf(page.Rows, page.Page)
	}
	if page.Page > 1 {
		page.Previous = q.Link("page", strconv.Itoa(page.Page-1))
	}
	if page.Page < page.Pages {
		page.Next = q.Link("page", strconv.Itoa(page.Page+1))
	}
	return dashboardView.Render(s.Site, w, r, site.Meta{Title: "Dashboard of " + picked.Label(), Feed: picked.Link("/feed.atom")}, page)
}

// pageOf returns the rows of a page, counted from 1.
func pageOf[T any](all []T, page int) []T {
	return all[min((page-1)*dashboardRows, len(all)):min(page*dashboardRows, len(all))]
}

// Summary counts the page's servers by concern and by last change. One server may count several times.
func (page dashboardPage) Summary() (phrases []string) {
	count := func(phrase string, holds func(record.Assessed) bool) {
		n := 0
		for _, row := range page.Rows {
			if holds(row) {
				n++
			}
		}
		if n > 0 {
			phrases = append(phrases, fmt.Sprintf("%s (%d)", phrase, n))
		}
	}
	for _, code := range record.Codes() {
		count(code.Label(), func(row record.Assessed) bool { return row.Assessment.Has(code) })
	}
	count("last change breaking or flagged", func(row record.Assessed) bool {
		return row.LastChange != nil && record.Passes(row.LastChange.Severity, row.LastChange.Flags, toolset.Breaking)
	})
	return phrases
}
