package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/delay"
	"github.com/mcpmonitor/mcp-monitor/internal/egress"
	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/internal/signedlog"
	"github.com/mcpmonitor/mcp-monitor/internal/textfile"
	"github.com/mcpmonitor/mcp-monitor/internal/verify"
	"github.com/mcpmonitor/mcp-monitor/internal/weburl"
)

type verifyCommand struct {
	Target     string        `arg:"" name:"dir-or-url" help:"A dataset's folder, or a monitor's URL."`
	Checkpoint string        `placeholder:"FILE" help:"A checkpoint saved earlier, which the log must extend."`
	Key        string        `placeholder:"KEY|FILE" help:"The log's public key, from a source that you trust. Without it, the log's own is taken."`
	JSON       bool          `help:"Print the report as JSON."`
	Proxy      string        `placeholder:"URL" help:"An HTTP proxy for every request. HTTP_PROXY and the like are ignored."`
	Timeout    time.Duration `default:"30s" help:"Time for one request to a monitor."`
}

func (c *verifyCommand) Run(ctx context.Context, con console) error {
	options, err := c.options(ctx, con)
	if err != nil {
		return err
	}
	var report *verify.Report
	if strings.Contains(c.Target, "://") {
		report, err = c.checkMonitor(ctx, con, options)
	} else {
		report, err = verify.Dataset(ctx, c.Target, options)
	}
	if err != nil {
		return err
	}
	if c.JSON {
		err = json.NewEncoder(con.out).Encode(report)
	} else {
		printVerification(con.out, report)
	}
	if err == nil && !report.Verified {
		return errNegative
	}
	return err
}

func (c *verifyCommand) options(ctx context.Context, con console) (o verify.Options, err error) {
	if c.Key != "" {
		if o.Key, err = c.pinnedKey(con); err != nil {
			return o, fmt.Errorf("--key: %w", err)
		}
	}
	if c.Checkpoint == "" {
		return o, nil
	}
	text, err := textfile.Read(c.Checkpoint, con.in, verify.MaxSmallFile)
	if err != nil {
		return o, fmt.Errorf("--checkpoint: %w", err)
	}
	saved, err := signedlog.ParseCheckpoint(text)
	if err != nil {
		return o, fmt.Errorf("%s is not a checkpoint: %w", textfile.Name(c.Checkpoint), err)
	}
	o.Saved = &saved
	o.SavedLeaves, _ = verify.ReadLeaves(ctx, filepath.Dir(c.Checkpoint)) // they only help to name a change
	return o, nil
}

// pinnedKey reads --key as a key, or else as the file of one.
func (c *verifyCommand) pinnedKey(con console) (*signedlog.PublicKey, error) {
	key, notKey := signedlog.ParsePublicKey([]byte(c.Key))
	if notKey == nil {
		return key, nil
	}
	text, err := textfile.Read(c.Key, con.in, verify.MaxSmallFile)
	if errors.Is(err, fs.ErrNotExist) && strings.Contains(c.Key, "+") {
		return nil, notKey
	}
	if err != nil {
		return nil, err
	}
	return signedlog.ParsePublicKey(text)
}

func (c *verifyCommand) checkMonitor(ctx context.Context, con console, options verify.Options) (*verify.Report, error) {
	site, err := url.Parse(strings.TrimSpace(c.Target))
	if err != nil || (site.Scheme != "http" && site.Scheme != "https") || site.Hostname() == "" {
		return nil, errors.New("that is not a monitor's URL; write it like https://monitor.example")
	}
	if c.Timeout <= 0 {
		return nil, fmt.Errorf("--timeout %v leaves no time; give one such as 30s", c.Timeout)
	}
	// The user chose the monitor, so it may be private; it may not send us to another host.
	out, err := egress.New(egress.Config{UserAgent: egress.UserAgent(version(), "", "", ""), Proxy: c.Proxy, AllowPrivate: true})
	if err != nil {
		return nil, fmt.Errorf("--proxy: %w", err)
	}
	transport := out.Transport()
	defer transport.Close()
	path := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(site.Path, "/"), "/log/checkpoint"), "/api/v1")
	told := false
	monitor := verify.Monitor{
		URL: (&url.URL{Scheme: site.Scheme, Host: site.Host, Path: path}).String(), Timeout: c.Timeout,
		Client: &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
			upgraded := site.Scheme == "http" && next.URL.Scheme == "https" && next.URL.Hostname() == site.Hostname() && next.URL.Port() == ""
			if len(via) > 5 || (!weburl.SameOrigin(next.URL, site) && !upgraded) {
				return fmt.Errorf("it redirects to %s; if the monitor is there, give that address", next.URL.Redacted())
			}
			return nil
		}},
		Wait: func(ctx context.Context, d time.Duration) error {
			if !told {
				fmt.Fprintln(con.err, "Slowing down for the monitor's rate limit.")
			}
			told = true
			delay.Sleep(ctx, d)
			return ctx.Err()
		},
	}
	return monitor.Verify(ctx, options)
}

func printVerification(out io.Writer, r *verify.Report) {
	say := func(format string, args ...any) { fmt.Fprintln(out, plain.Line(fmt.Sprintf(format, args...))) }
	if !r.Verified {
		for _, fault := range r.Faults {
			say("%s", fault.Message)
		}
		if r.MoreFaults > 0 {
			say("and %d more", r.MoreFaults)
		}
		say("Not verified: %s.", plain.Count(len(r.Faults)+r.MoreFaults, "fault"))
		return
	}
	say("Verified: %s, %s retracted.", plain.Count(int(r.Size), "change"), plain.Number(len(r.Retracted)))
	say("Root: %s", r.Root)
	say("Key:  %s", r.Key)
	if r.Extends != nil {
		say("The log extends the saved checkpoint of %s.", plain.Count(int(*r.Extends), "change"))
	}
	if n := len(r.Retracted); n > 0 {
		say("Retracted, so their content cannot be checked: %s", plain.Clip(strings.Trim(fmt.Sprint(r.Retracted), "[]"), 200))
	}
	if r.Files > 0 {
		say("SHA256SUMS matches %s. It is not signed: of the tables, the key vouches for changes.jsonl alone.", plain.Count(r.Files, "file"))
	}
	if len(r.Unlisted) > 0 {
		say("Not checked, as SHA256SUMS does not list them: %s", plain.Clip(strings.Join(r.Unlisted, ", "), 200))
	}
	switch {
	case r.KeyPinned:
	case r.Extends != nil:
		say("Not shown: whose key this is, only that it signed your saved checkpoint too. Pin it with --key.")
	default:
		say("Not shown: whose key this is. It came with the log, and a forger could replace both. Pin it with --key.")
	}
	if r.Extends == nil {
		say("Not shown: that the key's holder never rewrote the log. Give an earlier checkpoint with --checkpoint.")
	}
}
