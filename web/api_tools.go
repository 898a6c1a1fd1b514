package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	dates "github.com/mcpmonitor/mcp-monitor/internal/when"
	"github.com/mcpmonitor/mcp-monitor/store"
)

type apiToolsQuery struct {
	Server   string `query:"server" doc:"A server's name. It is enough if the server has one endpoint."`
	Endpoint string `query:"endpoint" doc:"An endpoint's URL. It is enough by itself."`
	At       string `query:"at" doc:"The list in force at this time: a date (its end), an RFC 3339 time, or an age such as 7d."`
	Digest   string `query:"digest" doc:"The newest list with this digest."`
	ID       int64  `query:"id" minimum:"1" doc:"The list of this item of the history."`
}

type apiHistoryQuery struct {
	Server   string `query:"server" doc:"A server's name. It is enough if the server has one endpoint."`
	Endpoint string `query:"endpoint" doc:"An endpoint's URL. It is enough by itself."`
	After    int64  `query:"after" minimum:"0" doc:"The previous page's next."`
	Limit    int    `query:"limit" minimum:"1" default:"100" doc:"A page holds 1,000 at most."`
}

// apiToolList is also a saved tools/list result, as digest and diff read one.
type apiToolList struct {
	Server   string `json:"server"`
	Endpoint string `json:"endpoint"`
	store.ListPeriod
	Tools []json.RawMessage `json:"tools"`
}

// writeVerbatim keeps the definitions' spacing, which encoding/json would drop.
func (l apiToolList) writeVerbatim(w io.Writer) error {
	tools := l.Tools
	l.Tools = nil
	var b bytes.Buffer
	if err := huma.DefaultJSONFormat.Marshal(&b, l); err != nil {
		return err
	}
	b.Truncate(b.Len() - len("null}\n")) // Tools is the last member
	b.WriteByte('[')
	for i, tool := range tools {
		if i > 0 {
			b.WriteByte(',')
		}
		b.Write(tool)
	}
	b.WriteString("]}\n")
	_, err := b.WriteTo(w)
	return err
}

// digestFromQuery undoes what a query string does to a digest that was not escaped.
func digestFromQuery(digest string) string { return strings.ReplaceAll(digest, " ", "+") }

func (a *jsonAPI) toolList(ctx context.Context, in *apiToolsQuery) (list apiToolList, err error) {
	filter := store.PeriodFilter{MaxID: in.ID, Digest: digestFromQuery(in.Digest)}
	if in.At != "" {
		if filter.BegunBy, err = dates.ParseEnd(in.At, a.Now()); err != nil {
			return list, badRequest("at: %v.", err)
		}
	}
	endpoint, err := a.namedEndpoint(ctx, in.Server, in.Endpoint)
	if err != nil {
		return list, err
	}
	periods, err := a.Store.ListPeriods(ctx, endpoint.ID, filter, 1)
	switch {
	case err != nil:
		return list, err
	case len(periods) == 0 && filter == store.PeriodFilter{}:
		return list, notFound("No tool list has been read from this endpoint; its status is " + string(endpoint.Status) + ".")
	case len(periods) == 0 || (in.ID != 0 && periods[0].ID != in.ID):
		return list, notFound("No such tool list was read from this endpoint; " + apiRoot + "/tools/history lists those that were.")
	}
	list = apiToolList{Server: endpoint.Server, Endpoint: endpoint.URL, ListPeriod: periods[0]}
	if list.Tools, err = a.Store.PeriodTools(ctx, periods[0]); errors.Is(err, store.ErrNotFound) {
		err = &problem{Status: http.StatusGone, Message: "This tool list was retracted."}
	}
	return list, err
}

func (a *jsonAPI) toolHistory(ctx context.Context, in *apiHistoryQuery) (page apiPage[store.ListPeriod, int64], err error) {
	endpoint, err := a.namedEndpoint(ctx, in.Server, in.Endpoint)
	if err != nil {
		return page, err
	}
	limit := min(in.Limit, maxAPIItems)
	// The bound is inclusive, so the cursor is one below the page's last id.
	periods, err := a.Store.ListPeriods(ctx, endpoint.ID, store.PeriodFilter{MaxID: in.After}, limit+1)
	return pageOf(periods, limit, func(p store.ListPeriod) int64 { return p.ID - 1 }), err
}
