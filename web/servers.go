package web

import (
	"context"
	"net/http"
	"slices"

	"github.com/mcpmonitor/mcp-monitor/store"
)

const (
	serversPerPage = 50
	longestSearch  = 2000
)

type serverListPage struct {
	store.ServerQuery
	Statuses    []store.Status
	Rows        []serverListRow
	First, Next string
}

type serverListRow struct {
	store.Server
	Host     string
	Statuses []store.Status
	Tools    *int
	Matches  []string // tool names that the search found
}

var serverListView = newView[serverListPage]("servers")

func (s *site) serverList(w http.ResponseWriter, r *http.Request) error {
	ctx, q := r.Context(), pageQuery{r: r}
	page := serverListPage{Statuses: store.Statuses(), ServerQuery: store.ServerQuery{
		Text: q.text("q"), Status: q.status(), After: r.FormValue("after"), Limit: serversPerPage + 1,
	}}
	if len(page.Text) > longestSearch {
		q.refuse("A search may be at most %d bytes long.", longestSearch)
	}
	if q.err != nil {
		return q.err
	}
	version, err := s.recordVersion(ctx)
	if err != nil {
		return err
	}
	page.Rows, err = s.searches.get(ctx, page.ServerQuery, version, func() ([]serverListRow, error) { return s.searchServers(ctx, page.ServerQuery) })
	if err != nil {
		return err
	}
	if len(page.Rows) > serversPerPage {
		page.Rows = page.Rows[:serversPerPage]
		page.Next = q.link("after", page.Rows[serversPerPage-1].Name)
	}
	if page.After != "" {
		page.First = q.link("after", "")
	}
	return serverListView.render(s, w, r, pageMeta{Title: "Servers"}, page)
}

func (s *site) searchServers(ctx context.Context, q store.ServerQuery) (rows []serverListRow, err error) {
	servers, err := s.Store.SearchServers(ctx, q)
	if err != nil {
		return nil, err
	}
	var matches map[int64][]string
	if q.Text != "" && len(servers) > 0 {
		ids := make([]int64, len(servers))
		for i, server := range servers {
			ids[i] = server.ID
		}
		if matches, err = s.Store.ToolsNamed(ctx, ids, q.Text); err != nil {
			return nil, err
		}
	}
	for _, server := range servers {
		rows = append(rows, listServer(server, q.Status, matches[server.ID]))
	}
	return rows, nil
}

// listServer sums up a server's endpoints. Those it has dropped count only if
// it has no others, or if they are what was asked for.
func listServer(server store.Server, asked store.Status, matches []string) serverListRow {
	row := serverListRow{Server: server, Matches: matches}
	for i, e := range server.Endpoints {
		if e.Status == store.StatusDelisted && i > 0 && asked != e.Status {
			break
		}
		if !slices.Contains(row.Statuses, e.Status) {
			row.Statuses = append(row.Statuses, e.Status)
		}
		if row.Tools == nil {
			row.Tools = e.Tools
		}
		if row.Host == "" {
			row.Host = webHost(e.URL)
		}
	}
	return row
}
