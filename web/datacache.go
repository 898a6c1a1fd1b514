package web

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/mcpmonitor/mcp-monitor/store"
)

const (
	// smallRecord is the most endpoints for which a visitor waits for a recount.
	smallRecord = 1000
	// A large record is recounted at most once in recountPause; any record, after recountAfter.
	recountPause = time.Minute
	recountAfter = 10 * time.Minute
	recountLimit = 5 * time.Minute
)

// counted is figures, and when and from what they were counted.
type counted[T any] struct {
	Figures T
	At      time.Time
	mark    store.RecordMark
}

// figureCache keeps figures that are too slow to count for each visitor. It
// runs one count at a time.
type figureCache[T any] struct {
	count func(context.Context, store.RecordMark) (T, error)
	// slow figures are not worth waiting for on a large record, even if there are none yet.
	slow bool
	log  *slog.Logger

	mu      sync.Mutex
	latest  *counted[T]
	running *recount
}

// recount is a count under way. err is set before done is closed.
type recount struct {
	done chan struct{}
	err  error
}

// get returns figures for the record at mark. On a large record they are the
// last ones counted, or nil for slow ones that are not there yet, and a recount
// goes on in the background.
func (c *figureCache[T]) get(ctx context.Context, mark store.RecordMark, now time.Time) (*counted[T], error) {
	large := mark.Endpoints > smallRecord
	c.mu.Lock()
	latest := c.latest
	if latest != nil {
		if age := now.Sub(latest.At).Abs(); (latest.mark == mark && age < recountAfter) || (large && age < recountPause) {
			c.mu.Unlock()
			return latest, nil
		}
	}
	wait := !large || (latest == nil && !c.slow)
	if c.running == nil {
		c.running = &recount{done: make(chan struct{})}
		go c.run(context.WithoutCancel(ctx), mark, now, !wait)
	}
	running := c.running
	c.mu.Unlock()
	if !wait {
		return latest, nil
	}
	select {
	case <-running.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.latest, running.err
}

func (c *figureCache[T]) run(ctx context.Context, mark store.RecordMark, now time.Time, unattended bool) {
	ctx, cancel := context.WithTimeout(ctx, recountLimit)
	defer cancel()
	figures, err := c.count(ctx, mark)
	if err != nil && unattended {
		c.log.Error("could not count the figures of /data", "error", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.latest = &counted[T]{Figures: figures, At: now, mark: mark}
	}
	c.running.err = err
	close(c.running.done)
	c.running = nil
}
