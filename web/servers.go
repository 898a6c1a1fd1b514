package web

import (
	"net/http"
	"slices"

	"github.com/mcpmonitor/mcp-monitor/store"
)

func init() { route("GET /servers", (*site).serverList) }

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
	servers, err := s.Store.SearchServers(ctx, page.ServerQuery)
	if err != nil {
		return err
	}
	if len(servers) > serversPerPage {
		servers = servers[:serversPerPage]
		page.Next = q.link("after", servers[serversPerPage-1].Name)
	}
	if page.After != "" {
		page.First = q.link("after", "")
	}
	var matches map[int64][]string
	if page.Text != "" && len(servers) > 0 {
		ids := make([]int64, len(servers))
		for i, server := range servers {
			ids[i] = server.ID
		}
		if matches, err = s.Store.ToolsNamed(ctx, ids, page.Text); err != nil {
			return err
		}
	}
	for _, server := range servers {
		page.Rows = append(page.Rows, listServer(server, page.Status, matches[server.ID]))
	}
	return serverListView.render(s, w, r, frame{Title: "Servers"}, page)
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
