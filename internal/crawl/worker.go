package crawl

import (
	"context"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcpmonitor/mcp-monitor/store"
)

const (
	// choreInterval is how often a worker frees dead workers' jobs.
	choreInterval = time.Second
	// dueEvery is after how many of those it looks for what has fallen due between sweeps.
	dueEvery = 10
	// stopTimeout bounds the wait for River to put back cancelled jobs. Any that
	// it has not are freed as a dead worker's would be.
	stopTimeout = 5 * time.Second
)

// work runs jobs until ctx ends or the database is lost. If between is set, it
// also queues what falls due between sweeps.
func (c *Crawler) work(ctx context.Context, between bool) error {
	ctx, presence, err := c.store.Announce(ctx, c.now(), c.pauses.Learn)
	if err != nil {
		return err
	}
	defer presence.Release()
	if err := c.store.FreeAbandonedJobs(ctx); err != nil {
		return err
	}

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(c.workHost))
	queue, err := c.store.NewQueue(&river.Config{
		ID:      presence.ClientID,
		Queues:  map[string]river.QueueConfig{store.HostQueue: {MaxWorkers: c.Workers}},
		Workers: workers,
		Logger:  slog.New(riverLog{Handler: c.Log.Handler(), running: ctx}),
		// A host's job bounds itself, by its budget.
		JobTimeout:           -1,
		RescueStuckJobsAfter: week,
		FetchCooldown:        50 * time.Millisecond,
		FetchPollInterval:    500 * time.Millisecond,

		CompletedJobRetentionPeriod: time.Minute,
	})
	if err != nil {
		return err
	}
	if err := queue.Start(ctx); err != nil {
		return err
	}
	for n := 0; sleep(ctx, choreInterval); n++ {
		if err := c.chores(ctx, between && n%dueEvery == 0); err != nil && ctx.Err() == nil {
			c.Log.Warn("could not look after the queue", "error", err)
		}
	}
	select {
	case <-queue.Stopped():
	case <-time.After(stopTimeout):
	}
	return context.Cause(ctx)
}

func (c *Crawler) chores(ctx context.Context, due bool) error {
	if err := c.store.FreeAbandonedJobs(ctx); err != nil {
		return err
	}
	if err := c.store.QueueRequested(ctx); err != nil || !due {
		return err
	}
	return c.store.QueueDue(ctx, c.now())
}

// riverLog passes on River's warnings and errors, but not those that stopping it causes.
type riverLog struct {
	slog.Handler
	running context.Context
}

func (l riverLog) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && l.running.Err() == nil && l.Handler.Enabled(ctx, level)
}
