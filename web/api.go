package web

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/mcpmonitor/mcp-monitor/store"
)

const (
	apiRoot = "/api/v1"
	// maxAPIItems is the longest page of a list. A larger limit is served as this.
	maxAPIItems = 1000
)

// jsonAPI is everything under /api.
type jsonAPI struct {
	*site
	huma   huma.API
	routes *http.ServeMux
}

func (s *site) newAPI() *jsonAPI {
	a := &jsonAPI{site: s, routes: http.NewServeMux()}
	a.huma = humago.New(apiRouter{a.routes}, huma.Config{
		OpenAPI:       s.apiDocument(),
		Formats:       map[string]huma.Format{"application/json": apiFormat, "json": apiFormat},
		DefaultFormat: "application/json",
		Transformers:  []huma.Transformer{warnOfParameters},
	})
	a.addRoutes()
	a.documentWarnings()
	a.addDocument()
	return a
}

// apiRouter lets {name} span slashes, which OpenAPI has no way to write.
type apiRouter struct{ *http.ServeMux }

func (m apiRouter) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	m.ServeMux.HandleFunc(strings.Replace(pattern, "{name}", "{name...}", 1), handler)
}

// apiFormat writes JSON without HTML escaping: content hashes cover exact bytes.
var apiFormat = huma.Format{Marshal: writeAPIBody, Unmarshal: json.Unmarshal}

func writeAPIBody(w io.Writer, body any) error {
	switch body := body.(type) {
	case apiToolList:
		return body.writeVerbatim(w)
	case warnedObject:
		return body.write(w)
	}
	return huma.DefaultJSONFormat.Marshal(w, body)
}

// apiPage is a page of any list. Next is the cursor to pass as "after".
type apiPage[Item, Cursor any] struct {
	Items    []Item   `json:"items"`
	Next     *Cursor  `json:"next" doc:"Pass it as after for the next page; null on the last."`
	Warnings []string `json:"warnings,omitempty" doc:"Names and patterns that match no server, and parameters that had no effect, if any."`
}

// pageOf makes a page from up to limit+1 items; the last one only shows that there are more.
func pageOf[Item, Cursor any](items []Item, limit int, cursor func(Item) Cursor) apiPage[Item, Cursor] {
	if len(items) <= limit {
		return apiPage[Item, Cursor]{Items: append([]Item{}, items...)}
	}
	return apiPage[Item, Cursor]{Items: items[:limit], Next: new(cursor(items[limit-1]))}
}

// apiGet adds an operation. Only a problem's own words reach the client.
func apiGet[In, Out any](a *jsonAPI, op huma.Operation, answer func(context.Context, *In) (Out, error)) {
	type response struct{ Body Out }
	op.Method, op.Path = http.MethodGet, apiRoot+op.Path
	op.Errors = append(op.Errors, http.StatusTooManyRequests, http.StatusServiceUnavailable)
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*response, error) {
		out, err := answer(ctx, in)
		if err != nil {
			p := a.asProblem(ctx, op.Path, err)
			return nil, huma.NewError(p.Status, p.Message)
		}
		return &response{out}, nil
	})
}

func (a *jsonAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	asGet := *r
	asGet.Method = http.MethodGet
	switch _, pattern := a.routes.Handler(&asGet); {
	case pattern == "":
		writeAPIProblem(w, http.StatusNotFound, "The API has no such route; "+apiRoot+"/openapi.json lists them.")
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD, OPTIONS")
		writeAPIProblem(w, http.StatusMethodNotAllowed, "The API is read-only; use GET.")
	default:
		buffered := &bufferedResponse{ResponseWriter: w, status: http.StatusOK}
		var large *store.LargeDetails
		a.routes.ServeHTTP(buffered, r.WithContext(context.WithValue(r.Context(), largeKey{}, &large)))
		if buffered.status == http.StatusOK && large != nil {
			a.streamDetails(w, r, buffered.body.Bytes(), large)
			return
		}
		if buffered.status == http.StatusOK {
			serveWithETag(w, r, time.Time{}, buffered.body.Bytes())
			return
		}
		w.WriteHeader(buffered.status)
		_, _ = buffered.body.WriteTo(w) // a reader who left is no fault of ours
	}
}

// bufferedResponse keeps a response back until its ETag is known.
type bufferedResponse struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (b *bufferedResponse) WriteHeader(status int)      { b.status = status }
func (b *bufferedResponse) Write(p []byte) (int, error) { return b.body.Write(p) }

func writeAPIProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = apiFormat.Marshal(w, huma.NewError(status, detail)) // a reader who left is no fault of ours
}

// anyOrigin lets pages of any site read what next serves. All of it is public,
// and none of it depends on a cookie.
func anyOrigin(methods string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Access-Control-Allow-Origin", "*")
		h.Set("Access-Control-Expose-Headers", "ETag, Retry-After, RateLimit-Limit, RateLimit-Remaining")
		if r.Method != http.MethodOptions {
			next.ServeHTTP(w, r)
			return
		}
		h.Set("Allow", methods)
		h.Set("Access-Control-Allow-Methods", methods)
		h.Set("Access-Control-Allow-Headers", "If-None-Match, Content-Type, *")
		h.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	})
}
