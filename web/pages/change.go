package pages

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/record/decide"
	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
	"github.com/mcpmonitor/mcp-monitor/robots"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/toolset"
	"github.com/mcpmonitor/mcp-monitor/web/site"
)

// largestContext is the most bytes of tool lists that a change's page loads, to show
// whole definitions beside the stored details and to judge an older classifier's flags.
const largestContext = 2 << 20

type changePage struct {
	record.Change
	Meaning  string
	Warnings []flagWarning
	// Outdated are its flags that today's classifier would not raise.
	Outdated []toolset.Flag
	Diff     *shownDiff
	Baseline *shownTools
	Verdicts []shownVerdict
	// Cut is set if the details in hand are not all.
	Cut            *decide.Cut
	Earlier, Later *record.Change // of the same server
	// Links.
	StateBefore, StateAfter, Compare, Why, Download string
}

type shownVerdict struct {
	Label string
	*robots.Verdict
}

var severityMeanings = map[toolset.Severity]string{
	toolset.Breaking: "A call that worked before may now fail, or act differently.",
	toolset.Additive: "Something was added or loosened; calls that worked should still work.",
	toolset.Wording:  "No schema changed, but text or hints that a model may act on did.",
	toolset.Info:     "A fact about the server, not a change to its tools.",
	toolset.Noise:    "The same thing, written another way or at another time.",
}

var flagMeanings = map[toolset.Flag]string{
	toolset.FlagNewURL:             "It brings in a site, an account on a shared site or a mail address that was not there before.",
	toolset.FlagAgentInstruction:   "It brings in text that seems to turn the model that reads it against its user.",
	toolset.FlagHiddenText:         "It brings in text that a model reads and a person would not normally see.",
	toolset.FlagSecretRequest:      "It brings in text that seems to ask for credentials or for the conversation.",
	toolset.FlagAnnotationWeakened: "A safety hint promises less than it did.",
	toolset.FlagHostMoved:          "The server is served from a new host, or no longer from its former one.",
	toolset.FlagOwnerChanged:       "Its entry names a repository of another owner, or another package.",
	toolset.FlagSignInChanged:      "A client now signs in elsewhere, hands over more, or is less protected.",
	toolset.FlagUnwatched:          "We stopped being able to read this endpoint. While that lasts, its changes go unseen.",
	toolset.FlagTakenDown:          "This server, or the version that we held, was deleted from the registry.",
}

var changeView = site.NewView[changePage](templates, "change")

// ChangePage shows one change.
func (s *Handlers) ChangePage(w http.ResponseWriter, r *http.Request) error {
	ctx, q := r.Context(), site.Query{Request: r}
	seq, err := strconv.ParseInt(r.PathValue("seq"), 10, 64)
	if err != nil {
		return site.NotFound("Changes are numbered 1, 2, 3 and so on; this address names none.")
	}
	stored, err := s.Store.BoundedChange(ctx, seq)
	if errors.Is(err, store.ErrNotFound) {
		return site.NotFound(fmt.Sprintf("The log holds no change %d.", seq))
	} else if err != nil {
		return err
	}
	if q.Text("format") == "json" {
		return s.ServeChange(w, r, stored)
	}
	c, err := stored.Abridged()
	if err != nil {
		return err
	}
	endpoint := record.OrZero(c.Endpoint)
	page := changePage{
		Change: c, Meaning: severityMeanings[c.Severity], Warnings: new(textBudget).warnings(&q, c.Flags, nil), Download: site.ChangePath(seq) + "?format=json",
		StateAfter: site.WithQuery(site.ServerPath(c.Server), "at", site.ExactTime(c.At), "endpoint", endpoint),
	}
	if c.PreviousAt != nil && c.Kind != record.KindListed {
		// After a move, the state before is that of the server's former URL.
		if listed, err := s.Store.WasListed(ctx, c.Server, endpoint, *c.PreviousAt); err != nil {
			return err
		} else if !listed {
			endpoint = ""
		}
		page.StateBefore = site.WithQuery(site.ServerPath(c.Server), "at", site.ExactTime(*c.PreviousAt), "endpoint", endpoint)
		page.Compare = site.WithQuery("/compare/"+site.EscapeName(c.Server), "from", site.ExactTime(*c.PreviousAt), "to", site.ExactTime(c.At), "endpoint", endpoint)
	}
	if c.Kind == record.KindRobots || c.Kind == record.KindStatus {
		page.Why = site.WithQuery("/why", "q", c.Server)
	}
	if !c.Retracted {
		if err := s.explainChange(ctx, &q, &page); err != nil {
			return err
		}
	}
	if q.Err != nil {
		return q.Err
	}
	if page.Earlier, err = s.firstHeadline(ctx, store.ChangeQuery{Servers: []string{c.Server}, Before: seq, NewestFirst: true}); err != nil {
		return err
	}
	if page.Later, err = s.firstHeadline(ctx, store.ChangeQuery{Servers: []string{c.Server}, After: seq}); err != nil {
		return err
	}
	title := plain.Clip(fmt.Sprintf("Change %d of %s", seq, c.Server), 120)
	return changeView.Render(s.Site, w, r, site.Meta{Title: title, Feed: site.WithQuery("/feed.atom", "server", c.Server)}, page)
}

func (s *Handlers) firstHeadline(ctx context.Context, q store.ChangeQuery) (*record.Change, error) {
	q.Limit = 1
	changes, err := s.Store.FindHeadlines(ctx, q)
	if len(changes) == 0 {
		return nil, err
	}
	return &changes[0], err
}

// explainChange fills in the body of the page, as suits the change's kind.
func (s *Handlers) explainChange(ctx context.Context, q *site.Query, page *changePage) (err error) {
	var (
		details       []toolset.Detail
		before, after *toolset.List
		budget        textBudget
		large         bool
	)
	if err := json.Unmarshal(page.Details, &details); err != nil {
		return fmt.Errorf("decode the details of change %d: %w", page.Seq, err)
	}
	details, page.Cut = decide.SplitCut(details)
	switch page.Kind {
	case record.KindTools, record.KindBaseline:
		size, err := s.Store.BytesAround(ctx, page.Seq)
		if large = size > largestContext; err == nil && (!large || page.Kind == record.KindBaseline) {
			before, after, err = s.Store.ListsAround(ctx, page.Seq)
		}
		if err != nil {
			return err
		}
		if page.Kind == record.KindBaseline && after != nil {
			page.Baseline = budget.tools(q, after, firstFindings(details), nil)
			budget = textBudget{prefix: "findings-"}
		}
	case record.KindRobots:
		details = slices.DeleteFunc(details, page.takeVerdicts)
	}
	page.Warnings = budget.warnings(q, page.Flags, details)
	if len(details) > 0 {
		page.Diff = budget.diff(q, details, before, after)
	}
	if large {
		return nil
	}
	return s.findOutdatedFlags(ctx, page, details, before, after)
}

// findOutdatedFlags judges a change again. before and after are nil unless it is one of tools.
func (s *Handlers) findOutdatedFlags(ctx context.Context, page *changePage, details []toolset.Detail, before, after *toolset.List) error {
	ofTools := page.Kind == record.KindTools || page.Kind == record.KindBaseline
	switch {
	case page.Classifier == toolset.Classifier || len(page.Flags) == 0:
		return nil
	case ofTools && after == nil, !ofTools && page.Cut != nil: // too little is left to judge
		return nil
	case !ofTools && page.Endpoint != nil:
		server, err := s.Store.Server(ctx, page.Server)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(server.Endpoints, func(e record.Endpoint) bool { return e.URL == *page.Endpoint }); i >= 0 {
			moment, err := s.Store.EndpointMoment(ctx, server.Endpoints[i].ID, page.At)
			if err != nil {
				return err
			}
			before, after = moment.Tools, moment.Tools
		}
	}
	page.Outdated = slices.DeleteFunc(slices.Clone(page.Flags), func(flag toolset.Flag) bool {
		return decide.RaisedToday(page.Change, flag, details, before, after)
	})
	return nil
}

// firstFindings returns what a first read's details say of its tools.
func firstFindings(details []toolset.Detail) (findings []record.Finding) {
	for _, d := range details {
		if excerpt, _ := jsonString(d.After); d.Tool != "" && len(d.Flags) > 0 {
			findings = append(findings, record.Finding{Flag: d.Flags[0], Source: record.SourceTools, Tool: d.Tool, Path: d.Path, Excerpt: excerpt})
		}
	}
	return findings
}

// takeVerdicts shows a detail as verdicts of robots.txt, if that is what it holds.
func (page *changePage) takeVerdicts(d toolset.Detail) bool {
	var was, is *robots.Verdict
	if json.Unmarshal(d.Before, &was) != nil || json.Unmarshal(d.After, &is) != nil || is == nil {
		return false
	}
	if was != nil {
		page.Verdicts = append(page.Verdicts, shownVerdict{"Before", was})
	}
	page.Verdicts = append(page.Verdicts, shownVerdict{"After", is})
	return true
}

// Window says how long the time is in which the change happened.
func (page changePage) Window() string {
	switch d := page.At.Sub(*page.PreviousAt); {
	case d < time.Minute:
		return "under a minute"
	case d < 2*time.Hour:
		return plain.Count(int(d.Round(time.Minute)/time.Minute), "minute")
	case d < 2*site.Day:
		return plain.Count(int(d.Round(time.Hour)/time.Hour), "hour")
	default:
		return plain.Count(int(d.Round(site.Day)/site.Day), "day")
	}
}
