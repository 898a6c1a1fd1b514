package web

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpmonitor/mcp-monitor/store"
)

// pageCacheAge bounds how long a value can lag behind what no revision shows:
// a status that a visit has altered, and that no change records yet.
const pageCacheAge = 5 * time.Second

// pageCache keeps values that cost too much to compute for each reader. While a
// sweep makes a new revision every moment, readers who wait share one computation.
type pageCache[K comparable, V any] struct {
	// ofLog is set if the values depend on the log alone, and so do not age.
	ofLog bool

	mu      sync.Mutex
	entries *simplelru.LRU[K, *cachedValue[V]]
}

type cachedValue[V any] struct {
	turn     chan struct{} // a lock that a reader can stop waiting for
	revision store.Revision
	began    time.Time
	value    V
}

// get returns a value that holds all of a revision which the caller has just
// read. The value is shared, and must not be changed.
func (c *pageCache[K, V]) get(ctx context.Context, key K, revision store.Revision, compute func() (V, error)) (value V, err error) {
	asked := time.Now()
	entry := c.entry(key)
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	fresh := !entry.began.IsZero() && (c.ofLog || time.Since(entry.began) < pageCacheAge)
	if entry.began.After(asked) || (entry.revision == revision && fresh) {
		return entry.value, nil
	}
	began := time.Now()
	if value, err = compute(); err == nil {
		entry.revision, entry.began, entry.value = revision, began, value
	}
	return value, err
}

func (c *pageCache[K, V]) entry(key K) *cachedValue[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries, _ = simplelru.NewLRU[K, *cachedValue[V]](64, nil) // the size is positive
	}
	entry, ok := c.entries.Get(key)
	if !ok {
		entry = &cachedValue[V]{turn: make(chan struct{}, 1)}
		c.entries.Add(key, entry)
	}
	return entry
}
