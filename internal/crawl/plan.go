package crawl

import (
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/mcpmonitor/mcp-monitor/store"
)

// The schedule's figures. docs/reading.md gives them to publishers.
const (
	day  = 24 * time.Hour
	week = 7 * day
	// busyInterval is how often a server that changed twice in a week is read.
	busyInterval = 30 * time.Minute
	// maxSlack is how much before its time a sweep may visit a resting endpoint.
	// Without it, a daily try would miss its sweep by minutes and wait for the next.
	maxSlack = time.Hour
)

var cronParser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// ParseSchedule reads a cron expression, in UTC unless it starts with CRON_TZ=.
func ParseSchedule(spec string) (cron.Schedule, error) {
	const hint = `write five cron fields such as "0 */6 * * *", or "@every 6h"`
	spec = strings.TrimSpace(spec)
	if !strings.Contains(spec, " ") && strings.Contains(spec, "TZ=") { // the parser would panic
		return nil, fmt.Errorf("the schedule %q names only a time zone; %s", spec, hint)
	}
	schedule, err := cronParser.Parse(spec)
	if err != nil {
		return nil, fmt.Errorf("cannot read the schedule %q (%w); %s", spec, err, hint)
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, fmt.Errorf("the schedule %q never comes round; %s", spec, hint)
	}
	return schedule, nil
}

// interval returns the time between the next two sweeps.
func interval(schedule cron.Schedule, now time.Time) time.Duration {
	next := schedule.Next(now)
	return schedule.Next(next).Sub(next)
}

// plan says when an endpoint that was visited at now is visited again.
func (r *round) plan(now time.Time, h store.History) store.Next {
	sweep := r.schedule.Next(now)
	var rest time.Duration
	switch {
	case h.Status == store.StatusOK:
		if soon := now.Add(busyInterval); !r.Settings.FixedSchedule && now.Sub(h.SecondLastChange) <= week {
			return store.Next{Pace: store.PaceSoon, Due: earlier(soon, sweep)}
		}
	case h.Unconfirmed: // the second sighting must not wait
	case h.Status == store.StatusAuthRequired:
		rest = day
	case h.Failures > 2:
		rest = min(day, interval(r.schedule, now))
		for n := 2; n < h.Failures && rest < day; n++ {
			rest = min(day, 2*rest)
		}
	}
	if due := now.Add(rest); due.After(sweep) {
		return store.Next{Pace: store.PaceRest, Due: due}
	}
	return store.Next{Pace: store.PaceSweep, Due: sweep}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// deferral says when endpoints that cannot be visited before notBefore are tried again.
func (r *round) deferral(notBefore time.Time) store.Next {
	if r.Settings.FixedSchedule {
		return store.Next{Pace: store.PaceSweep, Due: notBefore}
	}
	return store.Next{Pace: store.PaceSoon, Due: notBefore}
}

// cardDue reports whether a visit looks for the endpoint's card: daily, or
// weekly where there was none.
func (r *round) cardDue(e *store.DueEndpoint, now time.Time) bool {
	every := day
	if e.CardURL == "" && e.CardKnown {
		every = week
	}
	return r.Scope == store.ScopeAll || e.Requested || now.Sub(e.CardLookedAt) >= every-maxSlack
}
