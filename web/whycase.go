package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpmonitor/mcp-monitor/internal/decide"
	"github.com/mcpmonitor/mcp-monitor/internal/obey"
	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/internal/weburl"
	"github.com/mcpmonitor/mcp-monitor/mcpclient"
	"github.com/mcpmonitor/mcp-monitor/robots"
	"github.com/mcpmonitor/mcp-monitor/store"
)

// whyHistory is how many past verdicts a page shows.
const whyHistory = 30

// whyCase explains one endpoint's status.
type whyCase struct {
	store.Evidence
	advice
	Recheck recheckState
	// Ruling is nil if no robots.txt was asked for.
	Ruling *whyRuling
	// Fixes is set if a rule refuses the endpoint.
	Fixes *fixChoice
	// NeedsMessageURL is set if an event stream's second URL is still unknown.
	NeedsMessageURL bool
	// Cards holds the verdicts on the way to its card, or on each place where one is sought.
	Cards []robots.Verdict
}

// whyRuling is a stored verdict, decided again from its file to show the reasons.
type whyRuling struct {
	store.Ruling
	robots.Explanation
	HasFile bool
	Listing fileListing
	// Matches is the deciding rule and the strongest that lost; MoreMatches counts the rest.
	Matches     []robots.Rule
	MoreMatches int
	Warnings    []robots.Warning
	TesterLink  string

	file *robots.File
	url  *url.URL
}

// Tone returns the class of the answer's notice.
func (c *whyCase) Tone() string {
	if c.Status == store.StatusOK {
		return "good"
	}
	return ""
}

func (s *site) whyCase(w http.ResponseWriter, r *http.Request, endpoint int64) (*whyCase, error) {
	c, err := s.loadCase(r.Context(), endpoint)
	if err == nil {
		c.Recheck = s.recheckState(w, r, &c.Evidence)
	}
	return c, err
}

func (s *site) loadCase(ctx context.Context, endpoint int64) (*whyCase, error) {
	evidence, err := s.Store.Evidence(ctx, endpoint, whyHistory)
	if err != nil {
		return nil, err
	}
	c := &whyCase{Evidence: evidence, advice: adviceFor(evidence.Status, evidence.Detail)}
	if c.Status == store.StatusOK && c.Tools != nil {
		c.Answer = fmt.Sprintf("This endpoint is not skipped: we read its whole list of %s.", plain.Count(*c.Tools, "tool"))
	}
	if c.Deciding == 0 || c.Own == 0 || c.Status == store.StatusDelisted {
		return c, nil
	}
	if c.Ruling, err = s.loadRuling(ctx, c.Deciding); err != nil {
		return nil, err
	}
	own := c.Ruling
	if c.Own != c.Deciding {
		if own, err = s.loadRuling(ctx, c.Own); err != nil {
			return nil, err
		}
	}
	c.decideCards(ctx, own)
	if c.Status == store.StatusRobotsDisallowed {
		c.explainRefusal(own.url)
	}
	return c, nil
}

func (s *site) loadRuling(ctx context.Context, id int64) (*whyRuling, error) {
	const mostMatches = 20
	stored, text, err := s.Store.RulingFile(ctx, id)
	if err != nil {
		return nil, err
	}
	r := &whyRuling{Ruling: stored, HasFile: stored.FileStatus/100 == 2}
	if r.url, err = url.Parse(stored.URL); err != nil || !r.HasFile {
		return r, err
	}
	r.file = robots.Parse(text)
	r.Explanation, r.Warnings = obey.Monitor(r.Agent).Explain(r.file, r.url), r.file.Lint(r.Agent)
	r.Listing = listFile(r.file, r.Explanation)
	if r.Winner != nil {
		shown := min(len(r.Losers), mostMatches)
		r.Matches, r.MoreMatches = append([]robots.Rule{*r.Winner}, r.Losers[:shown]...), len(r.Losers)-shown
	}
	r.TesterLink = fmt.Sprintf("/tester?verdict=%d", id)
	return r, nil
}

// decideCards uses the stored verdicts where a card was found. No others are
// kept, so it decides the places where one is sought from the endpoint's own file.
func (c *whyCase) decideCards(ctx context.Context, own *whyRuling) {
	if own.Unreachable() {
		return
	}
	var places []string
	if c.Card != nil {
		for _, r := range c.CardRulings {
			places = append(places, r.URL)
		}
	}
	if len(places) == 0 {
		// A search that finds nothing names each place in turn, and has no error to give.
		_, _ = mcpclient.FindCard(ctx, own.url, func(_ context.Context, place string) (*mcpclient.Document, error) {
			places = append(places, place)
			return nil, nil
		})
	}
	for i, place := range places {
		// The endpoint's file is the fresher one, as cards are sought less often.
		if u, err := url.Parse(place); err == nil && weburl.SameOrigin(u, own.url) {
			c.Cards = append(c.Cards, obey.Monitor(own.Agent).Decide(own.file, u))
		} else if i < len(c.CardRulings) {
			c.Cards = append(c.Cards, c.CardRulings[i].Verdict)
		}
	}
}

// explainRefusal words the answer for a refusal, and offers fixes to the refusing file.
func (c *whyCase) explainRefusal(endpoint *url.URL) {
	r := c.Ruling
	what, file := "it", "its robots.txt"
	if r.Purpose == store.PurposeHop {
		what = plain.Clip(r.url.EscapedPath(), 100) + ", which it redirects to"
		if session := decide.NamesSession(endpoint, r.url); c.Transport == "sse" && (session || !samePathButSlash(endpoint, r.url)) {
			what = plain.Clip(r.url.EscapedPath(), 100) + ", its message URL or a redirect on the way there"
		} else if session {
			what = plain.Clip(r.url.EscapedPath(), 100) + ", where it sends us next"
		}
		if !weburl.SameOrigin(endpoint, r.url) {
			file = plain.Clip(r.FileURL, 200)
		}
	}
	c.Answer = fmt.Sprintf("We do not read this endpoint, because line %d of %s, “%s”, forbids %s.", r.Line, file, plain.Clip(r.Rule, 100), what)
	if r.StandIn != "" {
		c.Answer += " That file is our last copy: the site now answers " + r.StandIn + " in its place."
	}

	var hops []*url.URL
	for _, hop := range c.Hops {
		if u, err := url.Parse(hop.URL); err == nil {
			hops = append(hops, u)
		}
	}
	c.NeedsMessageURL = c.Transport == "sse" && !slices.ContainsFunc(hops, func(hop *url.URL) bool { return decide.NamesSession(endpoint, hop) })
	c.Fixes = offerFixes(r.file, obey.Monitor(r.Agent), decide.FixTargets(endpoint, r.url, hops), fmt.Sprintf("/why/fix?endpoint=%d&variant=", c.ID))
}

func samePathButSlash(a, b *url.URL) bool {
	return strings.TrimRight(a.Path, "/") == strings.TrimRight(b.Path, "/")
}
