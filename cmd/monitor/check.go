package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/check"
	"github.com/mcpmonitor/mcp-monitor/internal/egress"
	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/internal/visit"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

type checkCommand struct {
	Servers []string      `arg:"" optional:"" name:"config|url" help:"Config files or URLs (default: the servers of the lock, or of the usual configs here)."`
	Lock    string        `default:"mcp.lock" placeholder:"FILE" help:"The lock (default: ${default})."`
	Update  bool          `help:"Write what is read to the lock."`
	FailOn  string        `default:"breaking" placeholder:"SEVERITY" help:"Exit 1 from this severity up: breaking (the default), additive, wording, info or noise. A flag always fails."`
	Tools   []string      `sep:"none" placeholder:"SERVER=FILE" help:"Use a saved tools/list for a server, given by name or URL; may repeat."`
	Skip    []string      `sep:"none" placeholder:"SERVER=REASON" help:"With --update, record that a server is not checked, and why; may repeat."`
	Unskip  []string      `sep:"none" placeholder:"SERVER" help:"With --update, check a skipped server again; may repeat."`
	Prune   bool          `help:"With --update, drop the entries of servers that the arguments do not name."`
	From    string        `placeholder:"URL" help:"Ask this running monitor, instead of the servers."`
	MaxAge  time.Duration `default:"24h" help:"With --from, how old the monitor's last read of a server may be."`
	JSON    bool          `name:"json" help:"Print JSON."`
	networkFlags
}

// Validate is called by kong once the flags are parsed.
func (c *checkCommand) Validate() error {
	from, err := visit.Parse(c.From)
	switch {
	case !c.Update && (c.Prune || len(c.Skip)+len(c.Unskip) > 0):
		return errors.New("--skip, --unskip and --prune change the lock, so they need --update")
	case c.Prune && len(c.Servers) == 0:
		return errors.New("--prune keeps only the servers of the configs and URLs given, so give some")
	case c.MaxAge <= 0:
		return fmt.Errorf("--max-age %v would make every read stale; give one such as 24h", c.MaxAge)
	case c.From != "" && (err != nil || from.RawQuery != ""):
		return errors.New("--from is not a monitor's base URL; write it like https://monitor.example")
	case c.Agent == "*":
		return errors.New(`--agent "*" is for robots and survey; a check needs a token that publishers can name`)
	}
	return c.networkFlags.Validate()
}

func (c *checkCommand) Run(ctx context.Context, con console) error {
	run, err := c.prepare(con.in)
	if err != nil {
		return err
	}
	results, err := run.Compare(ctx, c.Update)
	if err != nil {
		return errors.New("the check was interrupted, and the lock is as it was")
	}
	report := checkReport{Lock: c.Lock, Updated: c.Update, Servers: results}
	if c.Prune {
		report.Pruned = run.Lock.Prune(run.Servers)
	}
	if c.Update {
		if err := run.Lock.Write(c.Lock); err != nil {
			return fmt.Errorf("write %s: %w", c.Lock, err)
		}
	}
	if err := report.print(con.out, c.JSON); err != nil {
		return err
	}
	if !c.Update && report.count(check.Drifted)+report.count(check.NotLocked) > 0 {
		return errNegative
	}
	if n := report.count(check.NotChecked); n > 0 {
		return fmt.Errorf("%s could not be checked", plain.Count(n, "server"))
	}
	return nil
}

func (c *checkCommand) prepare(stdin io.Reader) (run *check.Run, err error) {
	run = new(check.Run)
	if run.FailOn, err = toolset.ParseSeverity(c.FailOn); err != nil {
		return nil, fmt.Errorf("--fail-on: %w", err)
	} else if run.FailOn == toolset.None {
		return nil, errors.New("--fail-on none is no change's severity; use breaking to fail least, or noise to fail on any change")
	}
	switch run.Lock, err = check.ReadLock(c.Lock); {
	case errors.Is(err, os.ErrNotExist) && c.Update:
		run.Lock = new(check.Lock)
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("there is no %s to compare with; write it with --update, and commit it", c.Lock)
	case err != nil:
		return nil, err
	}
	if run.Servers, err = check.Servers(c.Servers, run.Lock, stdin); err != nil {
		return nil, err
	}
	if err := c.applyChoices(run, stdin); err != nil {
		return nil, err
	}
	config := c.egressConfig()
	config.AllowPrivate = config.AllowPrivate || c.From != "" // the user chose the monitor, and nothing else is dialled
	out, err := egress.New(config)
	run.Read = check.Live{Egress: out, Agent: c.Agent, Version: version(), Timeout: c.Timeout}.Read
	if c.From != "" {
		run.Read = check.Monitor{Egress: out, URL: c.From, MaxAge: c.MaxAge, Timeout: c.Timeout}.Read
	}
	return run, err
}

// applyChoices gives the run the user's skips and saved lists.
func (c *checkCommand) applyChoices(run *check.Run, stdin io.Reader) error {
	for _, word := range c.Unskip {
		server, err := run.Find(word)
		if err != nil {
			return fmt.Errorf("--unskip: %w", err)
		}
		run.Skip(server, "")
	}
	for _, text := range c.Skip {
		server, reason, err := run.Assignment(text)
		if err == nil && reason == "" {
			err = errors.New("it gives no reason")
		}
		if err != nil {
			return fmt.Errorf("--skip takes SERVER=REASON, and %w", err)
		}
		run.Skip(server, reason)
	}
	for _, text := range c.Tools {
		server, path, err := run.Assignment(text)
		if err != nil {
			return fmt.Errorf("--tools takes SERVER=FILE, and %w", err)
		}
		list, err := readSavedToolList(path, stdin)
		if err != nil {
			return fmt.Errorf("--tools: %w", err)
		}
		if err := run.UseSaved(server, list); err != nil {
			return fmt.Errorf("--tools %s: %w", path, err)
		}
	}
	return nil
}
