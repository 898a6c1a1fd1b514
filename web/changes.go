package web

import (
	"net/http"
	"strconv"
	"time"

	"github.com/mcpmonitor/mcp-monitor/store"
)

const changesPerPage = 50

// changeListPage is the log with nothing folded: what a fold links to.
type changeListPage struct {
	store.ChangeQuery
	Day           time.Time
	Rows          []changeRow
	Tabs          []pageTab
	Newest, Older string
}

var changeListView = newView[changeListPage]("changes")

func (s *site) changeList(w http.ResponseWriter, r *http.Request) error {
	ctx, q := r.Context(), pageQuery{r: r}
	page := changeListPage{Day: q.moment("day", s.Now()).Truncate(oneDay), ChangeQuery: store.ChangeQuery{
		Severity: q.severity("severity"), Only: q.severity("only"), Namespace: q.text("namespace"),
		After: q.number("after"), Before: q.number("before"), NewestFirst: true, Limit: changesPerPage + 1,
	}}
	if kind := queryChoice(&q, "kind", store.Kinds()); kind != "" {
		page.Kinds = []store.Kind{kind}
	}
	if server := q.text("server"); server != "" {
		page.Servers = []string{server}
	}
	if q.err != nil {
		return q.err
	}
	find := page.ChangeQuery
	if !page.Day.IsZero() {
		after, err := s.Store.SeqBefore(ctx, page.Day)
		if err != nil {
			return err
		}
		last, err := s.Store.SeqBefore(ctx, page.Day.Add(oneDay))
		if err != nil {
			return err
		}
		if find.After = max(find.After, after); find.Before == 0 || find.Before > last {
			find.Before = last + 1
		}
	}
	changes, err := s.Store.FindHeadlines(ctx, find)
	if err != nil {
		return err
	}
	if len(changes) > changesPerPage {
		changes = changes[:changesPerPage]
		page.Older = q.link("before", strconv.FormatInt(changes[changesPerPage-1].Seq, 10))
	}
	for _, c := range changes {
		page.Rows = append(page.Rows, changeRow{Change: c})
	}
	if page.Before > 0 {
		page.Newest = q.link("before", "")
	}
	if page.Only == "" {
		page.Tabs = severityTabs(page.Severity, func(severity string) string { return q.link("severity", severity, "before", "", "only", "") })
	}
	return changeListView.render(s, w, r, pageMeta{Title: "The log"}, page)
}
