package check

import (
	"context"
	"errors"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/delay"
	"github.com/mcpmonitor/mcp-monitor/internal/egress"
	"github.com/mcpmonitor/mcp-monitor/internal/gate"
	"github.com/mcpmonitor/mcp-monitor/internal/visit"
	"github.com/mcpmonitor/mcp-monitor/record"
)

// Look visits one URL as a user wrote it, and looks for its card too. shown is
// the URL without credentials. A *gate.Paused error means that the host asked
// for a longer wait than is waited out.
func (l Live) Look(ctx context.Context, written string) (shown string, seen record.Visit, err error) {
	server := remote(written)
	if server.target == "" {
		return server.URL, seen, errors.New(server.unreadable)
	}
	transport := l.Egress.Transport()
	defer transport.Close()
	visitor := visit.New(gate.Config{
		Next: transport, Agent: l.Agent, Timeout: l.Timeout, Now: time.Now,
		Pauses: new(gate.Pauses), Budget: egress.NewBudget(bytesInFlight), Shared: gate.NewCache(),
	}, l.Version, nil)
	defer visitor.Release()
	e, keep := visit.Endpoint{Target: server.target, Card: true}, func(v record.Visit) error {
		seen = v
		return nil
	}
	err = visitor.Visit(ctx, e, keep)
	if paused, ok := errors.AsType[*gate.Paused](err); ok && time.Until(paused.Until) <= longestDelay {
		delay.Sleep(ctx, time.Until(paused.Until))
		err = visitor.Visit(ctx, e, keep)
	}
	return server.URL, seen, err
}
