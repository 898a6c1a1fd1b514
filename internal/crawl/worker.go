package crawl

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcpmonitor/mcp-monitor/store"
)

// dueEvery is after how many rounds of chores a worker looks for what has fallen due between sweeps.
const dueEvery = 10

// work runs jobs until ctx ends or the database is lost. If betweenSweeps is set, it
// also queues what falls due between sweeps.
func (c *Crawler) work(ctx context.Context, betweenSweeps bool) error {
	kinds := river.NewWorkers()
	river.AddWorker(kinds, river.WorkFunc(c.workHost))
	round := 0
	return c.store.Work(ctx, store.Worker{
		Queue: store.HostQueue, Kinds: kinds, AtOnce: c.Workers, Log: c.Log, Paused: c.pauses.Learn, Now: c.now(),
		FetchCooldown: 50 * time.Millisecond, ChoreInterval: time.Second, StopTimeout: 5 * time.Second,
		Chores: func(ctx context.Context) error {
			round++
			if err := c.queueHurried(ctx); err != nil {
				return err
			}
			if err := c.store.QueueRequested(ctx); err != nil || !betweenSweeps || round%dueEvery != 1 {
				return err
			}
			return c.store.QueueDue(ctx, c.now())
		},
	})
}
