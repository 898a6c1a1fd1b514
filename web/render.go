package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"
)

//go:embed templates
var templateFiles embed.FS

// view is a page's template, with the type of its data. The template defines
// "main", and may use every partial.
type view[T any] struct {
	parsed func() *template.Template
}

// newView returns the view of templates/name.html.
func newView[T any](name string) view[T] {
	return view[T]{parsed: sync.OnceValue(func() *template.Template {
		return template.Must(template.New("layout.html").Funcs(templateFuncs).ParseFS(templateFiles,
			"templates/layout.html", "templates/partials/*.html", "templates/"+name+".html"))
	})}
}

// pageMeta is what the layout needs of a page.
type pageMeta struct {
	Title string
	// Status is 200 if it is zero.
	Status int
	// Feed is the Atom feed that goes with the page, if it has one of its own.
	Feed string
}

// layout is the data of layout.html.
type layout[T any] struct {
	pageMeta
	Section   string // the first segment of the path
	Simulated bool
	Version   string
	Page      T
}

// render writes a whole page, or nothing if it fails.
func (v view[T]) render(s *site, w http.ResponseWriter, r *http.Request, f pageMeta, page T) error {
	body, err := v.draw(s, r, f, page)
	if err == nil {
		writePage(w, cmp.Or(f.Status, http.StatusOK), body)
	}
	return err
}

func (v view[T]) draw(s *site, r *http.Request, f pageMeta, page T) ([]byte, error) {
	section, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	var body bytes.Buffer
	err := v.parsed().Execute(&body, layout[T]{pageMeta: f, Section: section, Simulated: s.Simulated, Version: s.Version, Page: page})
	return body.Bytes(), err
}

func writePage(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(body) // a reader who left is no fault of ours
}

// serveWithETag sends a body, or 304 if the client has it. modified may be zero.
func serveWithETag(w http.ResponseWriter, r *http.Request, modified time.Time, body []byte) {
	sum := sha256.Sum256(body)
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sum[:16]))
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeContent(w, r, "", modified, bytes.NewReader(body))
}

// baseURL returns where the site is, with no final slash: --public-url, or
// else the address that the request came to.
func (s *site) baseURL(r *http.Request) string {
	if s.Settings.PublicURL != "" {
		return strings.TrimRight(s.Settings.PublicURL, "/")
	}
	if r.TLS != nil || (s.TrustProxy && r.Header.Get("X-Forwarded-Proto") == "https") {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
