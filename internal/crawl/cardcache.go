package crawl

import (
	"context"
	"slices"

	"github.com/mcpmonitor/mcp-monitor/mcpclient"
	"github.com/mcpmonitor/mcp-monitor/store"
)

// cardCache keeps a host's card documents in the database. Losing one costs only
// an unconditional request, so its failures are only logged.
type cardCache struct {
	crawler *Crawler
	host    int64
	stored  []string // sorted URLs
	// full stops new copies, or a catalog that links its card by a new URL each day would fill the disk.
	full bool
}

func newCardCache(c *Crawler, host *store.HostWork) cardCache {
	const perHost, perEndpoint = 4, 2
	return cardCache{
		crawler: c, host: host.ID, stored: slices.Sorted(slices.Values(host.Documents)),
		full: len(host.Documents) >= perHost+perEndpoint*len(host.Endpoints),
	}
}

func (c cardCache) has(url string) bool {
	_, found := slices.BinarySearch(c.stored, url)
	return found
}

func (c cardCache) Load(ctx context.Context, url string) *mcpclient.Document {
	if !c.has(url) {
		return nil
	}
	d, err := c.crawler.store.CachedDocument(ctx, c.host, url)
	if err != nil {
		c.crawler.Log.Debug("could not load the copy of a card", "error", err)
		return nil
	}
	return &mcpclient.Document{URL: d.URL, Body: d.Body, ETag: d.ETag, LastModified: d.LastModified}
}

func (c cardCache) Keep(ctx context.Context, url string, document *mcpclient.Document) {
	d := store.CachedDocument{URL: url}
	if document != nil {
		d.Body, d.ETag, d.LastModified = document.Body, document.ETag, document.LastModified
	}
	if (c.full || d.ETag == "" && d.LastModified == "") && !c.has(url) {
		return
	}
	if err := c.crawler.store.CacheDocument(ctx, c.host, d); err != nil {
		c.crawler.Log.Debug("could not keep the copy of a card", "error", err)
	}
}
