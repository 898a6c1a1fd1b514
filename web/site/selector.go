package site

import (
	"context"
	"net/url"
	"slices"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
	"github.com/mcpmonitor/mcp-monitor/store"
)

// The limits of a visitor's selector. A pattern may have to go through every name.
const (
	MaxSelectorElements = 200
	maxSelectorPatterns = 50
)

// Selection is a visitor's selector, and what it picked. Without a selector, nothing is filtered.
type Selection struct {
	// Selector is sorted, so that one set of servers has one address and one feed id.
	Selector record.Selector
	record.Selection
}

// SelectServers reads the values of a "server" parameter.
func (s *Site) SelectServers(ctx context.Context, values []string) (picked Selection, err error) {
	picked.Selector = record.NewSelector(values...)
	slices.Sort(picked.Selector)
	names := slices.DeleteFunc(slices.Clone(picked.Selector), record.IsPattern)
	if n := len(picked.Selector); n > MaxSelectorElements || n-len(names) > maxSelectorPatterns {
		return picked, BadRequest("Name at most %d servers at a time, with at most %d patterns among them. A pattern such as com.example/* counts as one.",
			MaxSelectorElements, maxSelectorPatterns)
	}
	if len(picked.Selector) > 0 {
		picked.Selection, err = s.Store.SelectServers(ctx, picked.Selector)
	}
	return picked, err
}

// SelectChanges narrows a query to the servers that the values pick. It also ends
// the query where the log ended before they were picked: a reader who resumes from
// a later seq would never see the first changes of a server listed in between.
func (s *Site) SelectChanges(ctx context.Context, values []string, q *store.ChangeQuery) (Selection, error) {
	if len(values) == 0 {
		return Selection{}, nil
	}
	revision, err := s.Store.Revision(ctx)
	if err != nil {
		return Selection{}, err
	}
	EndAt(q, revision.Seq)
	picked, err := s.SelectServers(ctx, values)
	if q.Servers = picked.Names; picked.None() {
		EndAt(q, 0) // no names would mean all servers
	}
	return picked, err
}

// EndAt leaves out the changes after a seq.
func EndAt(q *store.ChangeQuery, seq int64) {
	if q.Before == 0 || q.Before > seq {
		q.Before = seq + 1
	}
}

// None reports whether there is a selector, and it picked nothing.
func (p Selection) None() bool { return len(p.Selector) > 0 && len(p.Names) == 0 }

// Among is the selection as ServerQuery takes it.
func (p Selection) Among() *record.Selection {
	if len(p.Selector) == 0 {
		return nil
	}
	return &p.Selection
}

// Label names the selection in a title.
func (p Selection) Label() string {
	if len(p.Selector) == 1 {
		return plain.Clip(p.Selector[0], 200)
	}
	return plain.Count(len(p.Names), "server")
}

// Page is the path of the one server that was named, or else of the dashboard.
func (p Selection) Page() string {
	if len(p.Selector) == 1 && len(p.Names) == 1 && !record.IsPattern(p.Selector[0]) {
		return ServerPath(p.Names[0])
	}
	return p.Link("/servers")
}

// Link returns a path with the whole selector, and further parameters as WithQuery takes them.
func (p Selection) Link(path string, pairs ...string) string {
	link, separator := WithQuery(path, pairs...), "?"
	if len(p.Selector) == 0 {
		return link
	}
	if link != path {
		separator = "&"
	}
	return link + separator + url.Values{"server": p.Selector}.Encode()
}
