package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/audit"
	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/internal/when"
	"github.com/mcpmonitor/mcp-monitor/store"
)

type retractCommand struct {
	Subject   string `arg:"" optional:"" name:"name|url" help:"A server's name, or an endpoint's URL under every name that lists it."`
	Reason    string `required:"" placeholder:"TEXT" help:"Why; it is kept with the time."`
	Since     string `placeholder:"TIME" help:"Only what was read from then on: 2026-03-02, 2026-03-02T15:04:05Z or 7d."`
	Until     string `placeholder:"TIME" help:"Only what was read up to then; a date includes its whole day."`
	FromAudit bool   `help:"Withdraw all that \"monitor audit\" names."`
	Yes       bool   `env:"-" help:"Do it. Without this, only show what would go."`
	databaseFlags
}

func (c *retractCommand) Run(ctx context.Context, con console) error {
	switch {
	case strings.TrimSpace(c.Reason) == "":
		return errors.New("--reason is empty; say why the content is withdrawn")
	case c.FromAudit && c.Subject+c.Since+c.Until != "":
		return errors.New("--from-audit takes no name, URL, --since or --until: the audit gives them")
	case !c.FromAudit && strings.TrimSpace(c.Subject) == "":
		return errors.New("give a server's name, an endpoint's URL, or --from-audit")
	}
	since, err := retractBound("--since", c.Since, when.Parse)
	if err != nil {
		return err
	}
	until, err := retractBound("--until", c.Until, when.ParseEnd)
	if err != nil {
		return err
	}
	if !until.IsZero() && until.Before(since) {
		return errors.New("--until is before --since")
	}
	return c.withStore(ctx, func(db *store.Store) error {
		withdrawals, err := c.withdrawals(ctx, db, since, until)
		if err != nil {
			return err
		}
		result, err := db.Retract(ctx, withdrawals, c.Reason, time.Now(), c.Yes)
		if err != nil {
			return err
		}
		c.report(con.out, result)
		return nil
	})
}

// retractBound reads one end of the range; the zero time if it was not given.
func retractBound(flag, text string, parse func(string, time.Time) (time.Time, error)) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := parse(text, time.Now())
	if err != nil {
		return t, fmt.Errorf("%s: %w", flag, err)
	}
	return t, nil
}

func (c *retractCommand) withdrawals(ctx context.Context, db *store.Store, since, until time.Time) (all []store.Withdrawal, err error) {
	if c.FromAudit {
		_, err = audit.Run(ctx, db, func(f audit.Finding) error {
			all = append(all, f.Withdrawal())
			return nil
		})
		return all, err
	}
	found, err := db.LookUp(ctx, c.Subject, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	if found.By != store.LookupByName && found.By != store.LookupByURL {
		hint := "give a server's name or an endpoint's whole URL"
		if len(found.Endpoints) > 0 {
			hint += ", such as " + found.Endpoints[0].URL
		}
		return nil, fmt.Errorf("the record has no server or endpoint %.200q; %s", c.Subject, hint)
	}
	// A loose spelling will do only where it can mean one thing.
	var meanings []string
	for _, e := range found.Endpoints {
		meaning := e.Server
		if found.By == store.LookupByURL {
			meaning = e.URL
		}
		if !slices.Contains(meanings, meaning) {
			meanings = append(meanings, meaning)
		}
		all = append(all, store.Withdrawal{Endpoint: e.ID, Since: since, Until: until, Reads: true, Cards: true})
	}
	if len(meanings) > 1 && !slices.Contains(meanings, strings.TrimSpace(c.Subject)) {
		return nil, fmt.Errorf("%.200q could mean %s; spell one exactly", c.Subject, strings.Join(meanings, " or "))
	}
	return all, nil
}

func (c *retractCommand) report(out io.Writer, result store.Retraction) {
	if len(result.Endpoints) == 0 {
		fmt.Fprintln(out, "There is nothing to retract.")
		return
	}
	withdraw, remove := "Would retract", "would be deleted"
	if c.Yes {
		withdraw, remove = "Retracted", "deleted"
	}
	readAgain := false
	for _, w := range result.Endpoints {
		fmt.Fprintln(out, plain.Line(fmt.Sprintf("%s from %s (%s):", withdraw, w.Endpoint.Server, w.Endpoint.URL)))
		if w.Observations+w.Cards > 0 {
			fmt.Fprintf(out, "  %s and %s, read %s\n", plain.Count(w.Observations, "observation"), plain.Count(w.Cards, "card"), readPeriod(w.From, w.Until))
		}
		if len(w.Changes) > 0 {
			fmt.Fprintf(out, "  %s: seq %s\n", plain.Count(len(w.Changes), "change"), seqList(w.Changes))
		}
		if w.Current {
			fmt.Fprintln(out, "  its latest tool list or card is among them, so the next read starts afresh")
		}
		switch status := w.Endpoint.Status; {
		case status == store.StatusDelisted:
		case status != store.StatusRobotsDisallowed:
			fmt.Fprintln(out, "  it is still listed and robots.txt does not forbid it, so it will be read again")
			readAgain = true
		case w.Endpoint.Card != nil:
			fmt.Fprintln(out, "  robots.txt forbids the endpoint, but its card will be read again unless that is forbidden too")
			readAgain = true
		}
	}
	fmt.Fprintf(out, "%s %s. Changes stay in the log as tombstones, and robots.txt files stay as evidence.\n",
		plain.Count(result.DeletedDefinitions, "tool definition"), remove)
	if result.KeptDefinitions+result.KeptCards > 0 {
		fmt.Fprintf(out, "Kept, because another endpoint or a read outside the range also holds them: %s and %s.\n",
			plain.Count(result.KeptDefinitions, "tool definition"), plain.Count(result.KeptCards, "card"))
	}
	if readAgain {
		fmt.Fprintln(out, `To opt out, the owner adds a group for our agent to robots.txt; "monitor robots URL --variant opt-out" prints the file.`)
	}
	if !c.Yes {
		fmt.Fprintln(out, "Nothing was changed. Add --yes to do it; it cannot be undone.")
	}
}

func seqList(seqs []int64) string {
	const most = 20
	var words []string
	for _, seq := range seqs[:min(len(seqs), most)] {
		words = append(words, strconv.FormatInt(seq, 10))
	}
	if len(seqs) > most {
		words = append(words, "…")
	}
	return strings.Join(words, ", ")
}
