// Package web serves the record: pages, feeds, exports, the JSON API and an MCP
// server. Each page has a file and a template named after it.
package web

import (
	"cmp"
	"log/slog"
	"net/http"
	"time"

	"github.com/mcpmonitor/mcp-monitor/store"
)

// maxBody bounds a request's body. The largest is a robots.txt pasted into the tester.
const maxBody = 4 << 20

// Options configure the site. Only Store is required.
type Options struct {
	Store *store.Store
	// Settings are this process's own. They say who runs the site, and stand in
	// for those of the last sweep until there is one.
	Settings store.Settings
	Version  string
	// Simulated marks every page as showing invented data.
	Simulated bool
	// LogKey is the file of the key that signs checkpoints; it is made on first use.
	LogKey string
	// RateLimit is how many API requests a client may make in a minute; 0 is no limit.
	RateLimit int
	// TrustProxy takes a client's address from X-Forwarded-For.
	TrustProxy bool
	Log        *slog.Logger
	Now        func() time.Time
}

// site is what handlers share.
type site struct {
	Options
	mux *http.ServeMux
}

// mounts holds a function for each part of the site, which adds its routes and
// may set up state of its own. Each part's file appends its own.
var mounts []func(*site)

// route adds a handler to every site. An error from it becomes an error page; see fail.
func route(pattern string, handler func(*site, http.ResponseWriter, *http.Request) error) {
	mounts = append(mounts, func(s *site) {
		s.handle(pattern, func(w http.ResponseWriter, r *http.Request) error { return handler(s, w, r) })
	})
}

func (s *site) handle(pattern string, handler func(http.ResponseWriter, *http.Request) error) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := handler(w, r); err != nil {
			s.fail(w, r, err)
		}
	})
}

func newSite(options Options) *site {
	s := &site{Options: options, mux: http.NewServeMux()}
	s.Log = cmp.Or(s.Log, slog.New(slog.DiscardHandler))
	s.Settings.Agent = cmp.Or(s.Settings.Agent, "histor")
	if s.Now == nil {
		s.Now = time.Now
	}
	return s
}

// New returns the whole site.
func New(options Options) http.Handler {
	s := newSite(options)
	for _, mount := range mounts {
		mount(s)
	}
	s.handle("/", func(http.ResponseWriter, *http.Request) error { return notFound("There is no page at this address.") })
	return guarded(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Store.NoteReader()
		s.mux.ServeHTTP(w, r)
	}))
}

// Probes returns only /healthz and /metrics, for a process that serves no site.
func Probes(options Options) http.Handler {
	s := newSite(options)
	s.mountProbes()
	return guarded(s.mux)
}

// guarded sets the headers and limits that hold for every route.
func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "+
			"form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		next.ServeHTTP(w, r)
	})
}
