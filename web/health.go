package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/mcpmonitor/mcp-monitor/internal/record/decide"
	"github.com/mcpmonitor/mcp-monitor/internal/text/when"
	"github.com/mcpmonitor/mcp-monitor/internal/tlog/signing"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/web/site"
)

const (
	// probeTimeout bounds the database's part in a probe.
	probeTimeout = 3 * time.Second
	// sweepGrace is the least time that a scheduled sweep gets to finish before it is overdue.
	sweepGrace = time.Hour
)

// probes serves /healthz and /metrics.
type probes struct {
	*site.Site
	// private is set where only the operator can ask, so that errors are shown in full.
	private bool
}

// healthReport is the body of /healthz.
type healthReport struct {
	Status   string `json:"status"` // ok, problem, stale or down
	Database string `json:"database"`
	// LastSweepAt is when the last finished sweep ended.
	LastSweepAt  *time.Time `json:"last_sweep_at"`
	LastSweepAge *int64     `json:"last_sweep_age_seconds"`
	Sweeping     bool       `json:"sweeping"`
	Version      string     `json:"version"`
	// Problem says what is wrong on our side, if anything.
	Problem string `json:"problem,omitempty"`
}

// health fails only for the database: restarting a site does not mend a late sweep.
func (s *probes) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
	defer cancel()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	report := healthReport{Status: "ok", Database: "ok", Version: s.Version}
	sweeps, err := s.sweepHealth(ctx)
	if err != nil {
		s.Log.Warn("the database does not answer", "error", err)
		report.Status, report.Database = "down", "unreachable"
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	if report.Problem = sweeps.problem; report.Problem != "" {
		report.Status = "problem"
	}
	if sweeps.stale {
		report.Status = "stale"
	}
	if sweeps.last != nil {
		report.LastSweepAt = sweeps.last.EndedAt
		report.LastSweepAge = new(max(0, int64(s.Now().Sub(*sweeps.last.EndedAt).Seconds())))
	}
	report.Sweeping = sweeps.open
	_ = json.NewEncoder(w).Encode(report) // fails only if the client has left
}

// sweepHealth is how the sweeps stand.
type sweepHealth struct {
	last        *store.Sweep // the last finished one, if any
	open, stale bool
	problem     string
}

func (s *probes) sweepHealth(ctx context.Context) (h sweepHealth, err error) {
	latest, err := s.Store.LatestSweep(ctx)
	if err != nil {
		return h, err
	}
	if h.last, err = s.Store.LastFinishedSweep(ctx); err != nil {
		return h, err
	}
	revision, err := s.Store.Revision(ctx)
	if err != nil {
		return h, err
	}
	h.open = revision.Sweeping()
	if h.problem, err = s.problem(ctx, latest, h.last); err != nil || latest == nil {
		return h, err
	}
	since := h.last
	if since == nil { // sweeps that never finish are overdue too
		if since, err = s.Store.FirstSweep(ctx); since == nil {
			return h, err
		}
	}
	h.stale = s.Now().After(sweepDeadline(latest.Settings.Schedule, *cmp.Or(since.EndedAt, &since.StartedAt)))
	return h, nil
}

// problem says what is wrong on our side. A full disk may keep a problem from
// being stored, so it also asks this process, and looks at how sweeps ended.
func (s *probes) problem(ctx context.Context, latest, finished *store.Sweep) (string, error) {
	recorded, err := s.Store.RecordedUntil(ctx)
	if err != nil {
		return "", err
	}
	if ahead := decide.CheckNotAhead(recorded, s.Now()); ahead != nil {
		return ahead.Error(), nil
	}
	err = s.Signer.Check(ctx)
	if fork, ok := errors.AsType[*signing.ForkError](err); ok {
		return fork.Error(), nil
	} else if err != nil {
		return "", err
	}
	var local string
	if s.Problem != nil {
		local = s.Problem()
	}
	if problem := cmp.Or(s.redact(local), s.sweepProblem(latest), s.sweepProblem(finished)); problem != "" {
		return problem, nil
	}
	if abandoned, err := s.Store.SweepAbandoned(ctx); !abandoned {
		return "", err
	}
	return "the last sweep stopped, and could not be closed", nil
}

// publicCauses are the parts of an error's text that say what is wrong, and name nothing of ours.
var publicCauses = []string{"no space left on device", "too many open files", "only the oldest are followed", "--exclude cannot be read"}

// redact returns what the asker may know of an error's text, which can name the database's user and host, or a file.
func (s *probes) redact(text string) string {
	if text == "" || s.private {
		return text
	}
	const general = "something failed on our side; the monitor's log says more"
	for _, cause := range publicCauses {
		if strings.Contains(strings.ToLower(text), cause) {
			return general + " (" + cause + ")"
		}
	}
	return general
}

func (s *probes) sweepProblem(sweep *store.Sweep) string {
	switch {
	case sweep == nil:
	case sweep.Problem != "":
		return s.redact(sweep.Problem)
	case sweep.State == store.SweepInterrupted:
		return "the last sweep was interrupted"
	case sweep.Outage:
		return "nearly every host was unreachable in the last sweep"
	case slices.ContainsFunc(sweep.Pulls, func(p store.PullReport) bool { return p.Error != "" }):
		return "a source could not be read to its end in the last sweep"
	}
	return ""
}

// sweepDeadline returns when the sweep that follows one that ended at last is
// overdue: once the tick after its own has come, and sweepGrace has passed.
func sweepDeadline(spec string, last time.Time) time.Time {
	ticks, err := when.ParseCron(spec)
	if err != nil { // a sweep stores only a schedule that its own release could read
		ticks = cron.Every(24 * time.Hour)
	}
	due := ticks.Next(last.UTC())
	return due.Add(max(sweepGrace, ticks.Next(due).Sub(due)))
}
