package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/research/audit"
	"github.com/mcpmonitor/mcp-monitor/internal/text/when"
	"github.com/mcpmonitor/mcp-monitor/store"
)

type retractCommand struct {
	Subjects  []string `arg:"" optional:"" sep:"none" name:"selector|host|url" help:"A server's name, a pattern such as com.example/*, a host, or an endpoint's URL under every name that lists it."`
	Reason    string   `required:"" placeholder:"TEXT" help:"The reason, which is recorded with the time."`
	Since     string   `placeholder:"TIME" help:"Only what was read from then on: 2026-03-02, 2026-03-02T15:04:05Z or 7d."`
	Until     string   `placeholder:"TIME" help:"Only what was read up to then; a date includes its whole day."`
	Entry     bool     `env:"-" help:"Delete the text of the named servers' registry entries, instead of what their endpoints served."`
	FromAudit bool     `help:"Delete every read that \"monitor audit\" reports."`
	Yes       bool     `env:"-" help:"Delete it. Without this flag, only show what would be deleted."`
	databaseFlags
}

func (c *retractCommand) Run(ctx context.Context, con console) error {
	subjects := record.NewSelector(c.Subjects...)
	switch {
	case strings.TrimSpace(c.Reason) == "":
		return errors.New("--reason is empty; say why the content is withdrawn")
	case c.FromAudit && (len(subjects) > 0 || c.Since+c.Until != "" || c.Entry):
		return errors.New("--from-audit takes no name, URL, --since, --until or --entry: the audit says what goes")
	case !c.FromAudit && len(subjects) == 0:
		return errors.New("give a server's name, a pattern, a host, an endpoint's URL, or --from-audit")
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
		withdrawals, err := c.withdrawals(ctx, db, subjects, since, until)
		if err != nil {
			return err
		}
		if len(withdrawals) == 0 && !c.FromAudit {
			fmt.Fprintln(con.out, "There is nothing to retract, as no endpoint was ever listed. To withdraw the text of a registry entry, add --entry.")
			return nil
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

func (c *retractCommand) withdrawals(ctx context.Context, db *store.Store, subjects []string, since, until time.Time) (all []store.Withdrawal, err error) {
	if c.FromAudit {
		_, err = audit.Run(ctx, db, func(f audit.Finding) error {
			all = append(all, f.Withdrawal())
			return nil
		})
		return all, err
	}
	if c.Entry {
		names, err := serversToRetract(ctx, db, subjects)
		for _, name := range names {
			all = append(all, store.Withdrawal{Server: name, Since: since, Until: until})
		}
		return all, err
	}
	for _, subject := range subjects {
		endpoints, err := endpointsToRetract(ctx, db, subject)
		if err != nil {
			return nil, err
		}
		for _, e := range endpoints {
			all = append(all, store.Withdrawal{Endpoint: e.ID, Since: since, Until: until})
		}
	}
	return all, nil
}

// serversToRetract returns each name once. It refuses a subject that matches nothing, or may mean less than it matches.
func serversToRetract(ctx context.Context, db *store.Store, subjects []string) (names []string, err error) {
	for _, subject := range subjects {
		picked, err := db.SelectServers(ctx, record.Selector{subject})
		switch {
		case err != nil:
			return nil, err
		case len(picked.Names) == 0:
			return nil, fmt.Errorf("no server matches %.200q; --entry takes a server's name, or a pattern such as com.example/*", subject)
		case slices.Contains(picked.Names, subject):
			picked.Names = []string{subject}
		case len(picked.Names) > 1 && !record.IsPattern(subject):
			return nil, fmt.Errorf("%.200q could mean %s; spell one exactly", subject, strings.Join(picked.Names, " or "))
		}
		names = append(names, picked.Names...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// endpointsToRetract refuses a subject that matches nothing, or may mean less than it matches.
func endpointsToRetract(ctx context.Context, db *store.Store, subject string) ([]record.Endpoint, error) {
	if record.IsPattern(subject) && !strings.Contains(subject, "://") {
		return endpointsOfPattern(ctx, db, subject)
	}
	found, err := db.LookUp(ctx, subject, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	// LookUp answers with the whole host for a URL or a port that is not listed.
	bareHost := !found.UnlistedPath && !strings.Contains(strings.ReplaceAll(strings.ToLower(subject), found.Subject, ""), ":")
	switch {
	case found.By == store.LookupByHost && bareHost:
		return found.Endpoints, nil
	case found.By == store.LookupByHost:
		return nil, fmt.Errorf("the record has no endpoint %.200q; give a whole URL, such as %s, or %s for all of the host", subject, found.Endpoints[0].URL, found.Subject)
	case found.By == "":
		return nil, fmt.Errorf("the record has no server or endpoint %.200q; give a server's name, a pattern, a host or an endpoint's whole URL", subject)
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
	}
	if len(meanings) > 1 && !slices.Contains(meanings, subject) {
		return nil, fmt.Errorf("%.200q could mean %s; spell one exactly", subject, strings.Join(meanings, " or "))
	}
	return found.Endpoints, nil
}

func endpointsOfPattern(ctx context.Context, db *store.Store, pattern string) (endpoints []record.Endpoint, err error) {
	picked, err := db.SelectServers(ctx, record.Selector{pattern})
	if err != nil {
		return nil, err
	}
	if len(picked.Names) == 0 {
		return nil, errors.New(strings.Join(picked.Warnings, " "))
	}
	err = db.WithSnapshot(ctx, func(snapshot *store.Snapshot) error {
		for e, err := range snapshot.Endpoints(ctx, store.Selection{Servers: picked.Names}) {
			if err != nil {
				return err
			}
			endpoints = append(endpoints, e)
		}
		return nil
	})
	return endpoints, err
}
