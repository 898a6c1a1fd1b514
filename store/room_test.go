package store

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
)

func TestAProbeIsSlowOnlyBesideTheQuickestOne(t *testing.T) {
	var p probe
	for i, step := range []struct {
		milliseconds int
		want         bool
	}{{40, false}, {42, false}, {50, true}, {20, false}, {40, true}, {22, false}} {
		if got := p.crowded(time.Duration(step.milliseconds) * time.Millisecond); got != step.want {
			t.Errorf("probe %d: got %v", i+1, got)
		}
	}
}

func TestASlowSiteAsksAnotherProcessForRoom(t *testing.T) {
	t.Parallel()
	url := testenv.Database(t)
	open := func() *Store {
		s, err := Open(t.Context(), url)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(s.Close)
		return s
	}
	site, worker := open(), open()
	if _, err := worker.BeginSweep(t.Context(), Sweep{Scope: ScopeAll}); err != nil {
		t.Fatal(err)
	}
	kinds := river.NewWorkers()
	river.AddWorker(kinds, river.WorkFunc(func(context.Context, *river.Job[HostJob]) error { return nil }))
	patience, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ctx, heard := context.WithCancel(patience)
	defer heard()

	site.probe.quickest = -time.Hour // so every probe is slow
	err := worker.Work(ctx, Worker{
		Queue: HostQueue, Kinds: kinds, AtOnce: 1, Log: slog.New(slog.DiscardHandler), Crowding: sync.OnceFunc(heard),
		ChoreInterval: 10 * time.Millisecond, StopTimeout: time.Minute,
		Chores: func(context.Context) error {
			site.NoteReader()
			return nil
		},
	})
	if ctx.Err() == nil || patience.Err() != nil {
		t.Fatalf("the worker was not told: %v", err)
	}
}
