package pages

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/toolset"
	"github.com/mcpmonitor/mcp-monitor/web/site"
)

const changesPerPage = 50

// changeListPage is the log with nothing folded: what a fold links to.
type changeListPage struct {
	store.ChangeQuery
	Picked            site.Selection
	Day, Since, Until time.Time
	// Form is the request's parameters, which the form for the times starts from.
	Form          url.Values
	Rows          []record.Change
	Tabs          []pageTab
	Newest, Older string
	Exactly       string // the page of its lowest severity alone
	CSV           string // the export of its rows, and of the older ones that match
}

var changeListView = site.NewView[changeListPage](templates, "changes")

// ChangeList pages through the log.
func (s *Handlers) ChangeList(w http.ResponseWriter, r *http.Request) error {
	ctx, q := r.Context(), site.Query{Request: r}
	page := changeListPage{Day: q.Moment("day", s.Now()).Truncate(site.Day), ChangeQuery: store.ChangeQuery{
		Severity: q.Severity("severity"), Only: q.Severity("only"), Namespace: q.Text("namespace"), Kinds: q.Kinds(),
		After: q.Number("after"), Before: q.Number("before"), NewestFirst: true, Limit: changesPerPage + 1,
	}}
	page.Since, page.Until, page.Form = q.Start("since", s.Now()), q.Moment("until", s.Now()), r.Form
	if !page.Until.IsZero() && page.Since.After(page.Until) {
		q.Refuse("since is later than until, so no change could match.")
	}
	if q.Err != nil {
		return q.Err
	}
	find := page.ChangeQuery
	var err error
	if page.Picked, err = s.SelectChanges(ctx, r.Form["server"], &find); err != nil {
		return err
	}
	if !page.Day.IsZero() {
		if err := s.keepBetween(ctx, &find, page.Day, page.Day.Add(site.Day-time.Microsecond)); err != nil {
			return err
		}
	}
	if err := s.keepBetween(ctx, &find, page.Since, page.Until); err != nil {
		return err
	}
	changes, err := s.Store.FindHeadlines(ctx, find)
	if err != nil {
		return err
	}
	if len(changes) > changesPerPage {
		changes = changes[:changesPerPage]
		page.Older = q.Link("before", strconv.FormatInt(changes[changesPerPage-1].Seq, 10))
	}
	if page.Rows = changes; len(changes) > 0 {
		page.CSV = page.exportLink(find)
	}
	if page.Before > 0 {
		page.Newest = q.Link("before", "")
	}
	if page.Only == "" {
		page.Exactly = q.Link("only", string(page.Severity), "severity", "", "before", "")
		page.Tabs = severityTabs(page.Severity, func(severity string) string { return q.Link("severity", severity, "before", "", "only", "") })
	}
	return changeListView.Render(s.Site, w, r, site.Meta{Title: "The log", Feed: page.Feed()}, page)
}

// exportLink spells the page's query as the filters of an export. Its times are already bounds on seq.
func (page changeListPage) exportLink(find store.ChangeQuery) string {
	filters := url.Values{"after": {strconv.FormatInt(find.After, 10)}, "before": {strconv.FormatInt(page.Rows[0].Seq+1, 10)}}
	for _, kind := range find.Kinds {
		filters.Add("kind", string(kind))
	}
	switch {
	case find.Namespace == "": // an export would refuse an unknown name
		filters["server"] = slices.DeleteFunc(slices.Clone(page.Picked.Selector), func(name string) bool { return slices.Contains(page.Picked.Unknown, name) })
	case len(page.Picked.Selector) == 0:
		filters.Set("server", find.Namespace+"/*")
	default:
		filters["server"] = slices.DeleteFunc(slices.Clone(find.Servers), func(name string) bool { return !strings.HasPrefix(name, find.Namespace+"/") })
	}
	for name, severity := range map[string]toolset.Severity{"severity": find.Severity, "only": find.Only} {
		if severity != "" {
			filters.Set(name, string(severity))
		}
	}
	return "/export/changes.csv?" + filters.Encode()
}

// Feed is the feed of the page's servers, kinds and lowest severity.
func (page changeListPage) Feed() string {
	return page.Picked.Link("/feed.atom", "severity", string(page.Severity), "kind", strings.Join(page.Form["kind"], ","))
}

// OtherFilters are the parameters that a new choice of times keeps.
func (page changeListPage) OtherFilters() url.Values {
	kept := url.Values{}
	for _, name := range []string{"server", "namespace", "kind", "severity", "only"} {
		kept[name] = page.Form[name]
	}
	return kept
}

// keepBetween narrows a query to the changes between two times, both included. A zero time is no bound.
func (s *Handlers) keepBetween(ctx context.Context, q *store.ChangeQuery, since, until time.Time) error {
	if !since.IsZero() {
		after, err := s.Store.SeqBefore(ctx, since)
		if err != nil {
			return err
		}
		q.After = max(q.After, after)
	}
	if until.IsZero() {
		return nil
	}
	last, err := s.Store.SeqBefore(ctx, until.Add(time.Microsecond))
	site.EndAt(q, last)
	return err
}
