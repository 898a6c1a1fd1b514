// Bench measures sweeps of a simulated registry, beside a bare client, the
// floor. docs/performance.md has the method. Run it from the module's folder:
//
//	go run ./internal/testenv/bench
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type flags struct {
	World     []string      `enum:"even,uneven,dns" default:"even,uneven" help:"uneven has the registry's five largest hosts; even has not; dns is even with no proxy, and a third of its hosts on four addresses."`
	Step      []string      `enum:"floor,growth,readers,follow,none" default:"floor,growth,readers,follow" help:"What to measure beside two sweeps. Only the even world has growth and readers, and only the uneven one has follow."`
	Endpoints int           `default:"45000"`
	Latency   time.Duration `default:"100ms" help:"Delay of every answer."`
	Dead      float64       `default:"0.01" help:"Share of hosts that refuse connections."`
	Workers   int           `default:"512" help:"Hosts at a time, for the monitor and the floor."`
	Changes   int           `default:"1000000" help:"Length of the log that the readers meet."`
	Profiles  string        `placeholder:"DIR" help:"Write CPU profiles of the sweeps and the site here."`
	Keep      string        `placeholder:"DIR" help:"Keep the databases here. A later run on the same worlds then needs no first sweep."`

	// The floor and the readers run in a process of their own, as the monitor does.
	Client string `hidden:""`
	Plan   string `hidden:""`
}

func main() {
	var f flags
	kong.Parse(&f, kong.Name("bench"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := f.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
}

func (f *flags) run(ctx context.Context) (err error) {
	if f.Client != "" {
		return runClient(ctx, f.Client, f.Plan)
	}
	if f.Profiles != "" {
		if err := os.MkdirAll(f.Profiles, 0o750); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp("", "monitor-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	binary := filepath.Join(dir, "monitor")
	if said, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/monitor").CombinedOutput(); err != nil {
		return fmt.Errorf("build the monitor: %w: %s", err, said)
	}
	for _, name := range f.World {
		folder := filepath.Join(cmp.Or(f.Keep, dir), fmt.Sprintf("%s-%d-%g", name, f.Endpoints, f.Dead))
		t, err := newTrial(ctx, f, name, binary, folder)
		if err != nil {
			return err
		}
		if err := errors.Join(t.run(ctx), t.close()); err != nil {
			return err
		}
	}
	return nil
}
