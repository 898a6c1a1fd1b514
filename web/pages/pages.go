// Package pages serves the pages and feeds that show the record. A page X is X.go
// with templates/X.html, and its parts are in the other files whose names begin with X.
package pages

import (
	"embed"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/web/site"
)

//go:embed templates
var templates embed.FS

// Handlers are the pages, with their caches.
type Handlers struct {
	*site.Site

	homePages *site.Cache[homeKey, []byte]
	searches  *site.Cache[store.ServerQuery, searchResult]
	plots     *site.Cache[struct{}, counted[dataPlots]]
	searched  *site.Cache[string, []record.Finding] // by the hash of what was searched
	survey    *site.Cache[struct{}, counted[surveyFigures]]
}

// New returns the handlers, with empty caches.
func New(s *site.Site) *Handlers {
	return &Handlers{
		Site:      s,
		homePages: site.NewCache[homeKey, []byte](site.CacheAge),
		searches:  site.NewCache[store.ServerQuery, searchResult](site.CacheAge),
		plots:     site.NewCache[struct{}, counted[dataPlots]](plotsAge),
		searched:  site.NewCache[string, []record.Finding](site.Day),
		survey:    site.NewCache[struct{}, counted[surveyFigures]](surveyAge),
	}
}
