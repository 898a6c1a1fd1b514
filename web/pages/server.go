package pages

import (
	"context"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/toolset"
	"github.com/mcpmonitor/mcp-monitor/web/site"
)

const (
	timelineChanges = 5
	timelineRepeats = 2
)

type serverPage struct {
	// Assessed is the present, but for its LastChange.
	record.Assessed
	At time.Time // zero for the present
	// Endpoint is the one shown, as it is now; nil if the server has none.
	Endpoint *record.Endpoint
	Others   []endpointChoice
	Moment   store.Moment
	State    serverState
	// SlowedUntil is set while the endpoint rests, as its host is past its budget of stored bytes.
	SlowedUntil *time.Time
	// Concerns are those that State and Warnings do not give, and Flagged those that head Warnings.
	Concerns, Flagged []record.Concern
	Warnings          []flagWarning
	OtherNames        []store.OtherName
	// Contact is set if a finding stands now. FlaggedEndpoint is the one to check again.
	Contact         *site.Contact
	FlaggedEndpoint int64
	Provenance      shownProvenance

	Tools              *shownTools
	Card               *shownCard
	Prompts            *shownPrompts
	Info, Instructions template.HTML
	Strip              serverStrip
	Timeline           []timelineRow
	Noise              []timelineRow

	Flips bool // the timeline leaves out earlier repeats

	// Links, and the badge's Markdown.
	Present, Feed, Why, Compare, Log, Download, Badge, Snippet string
	// Chosen is the endpoint's URL, if the request or the need to tell it from others names it.
	Chosen string
}

// timelineRow is a change, with its endpoint if the server has had several.
type timelineRow struct {
	record.Change
	Where string
}

type endpointChoice struct {
	record.Endpoint
	Link    string
	Current bool
}

var serverView = site.NewView[serverPage](templates, "server")

// ServerPage shows a server now, or at an earlier time.
func (s *Handlers) ServerPage(w http.ResponseWriter, r *http.Request) error {
	server, err := s.namedServer(w, r, "/servers/")
	if server == nil || err != nil {
		return err
	}
	ctx, q, now := r.Context(), site.Query{Request: r}, s.Now()
	page := serverPage{Assessed: *server, At: q.Moment("at", now), Chosen: r.FormValue("endpoint")}
	if q.Err != nil {
		return q.Err
	}
	at, until := page.At, page.At
	if at.IsZero() || at.After(now) {
		page.At, at, until = time.Time{}, store.EndOfTime, now
	}
	if page.Endpoint, err = s.ChooseEndpoint(ctx, &server.Server, page.Chosen, at); err != nil {
		return err
	}
	if page.Endpoint != nil {
		if page.Moment, err = s.Store.EndpointMoment(ctx, page.Endpoint.ID, at); err != nil {
			return err
		}
	}
	if page.Endpoint != nil && page.At.IsZero() {
		if page.SlowedUntil, err = s.Store.SlowedUntil(ctx, page.Endpoint.ID, now); err != nil {
			return err
		}
	}
	if q.Text("format") == "json" {
		return serveToolList(w, page.Moment.Tools)
	}
	page.link(&q, s.BaseURL(r))
	if page.At.IsZero() {
		page.showPresent()
		if err := s.offerWayOut(ctx, &page); err != nil {
			return err
		}
	} else {
		page.State = page.pastState()
	}
	if err := s.showContent(ctx, &q, &page); err != nil {
		return err
	}
	if page.At.IsZero() {
		if page.OtherNames, err = s.Store.OtherNames(ctx, server.Name, site.OtherNamesShown); err != nil {
			return err
		}
	}
	if page.Provenance, err = s.readProvenance(ctx, server.ID, at); err != nil {
		return err
	}
	if page.Strip, err = s.drawStrip(ctx, &server.Server, page.Endpoint, until); err != nil {
		return err
	}
	if err := s.readTimeline(ctx, &page); err != nil {
		return err
	}
	return serverView.Render(s.Site, w, r, site.Meta{Title: plain.Clip(server.Name, 120), Feed: page.Feed}, page)
}

// serveToolList answers with a tools/list result of the definitions as served.
func serveToolList(w http.ResponseWriter, list *toolset.List) error {
	if list == nil {
		return site.NotFound("The record holds no tool list of this endpoint at that time.")
	}
	body := []byte(`{"tools":[`)
	for i, tool := range list.Tools {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, tool.Raw...)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(body, "]}\n"...)) // a reader who left is no fault of ours
	return nil
}

var markdownTargets = strings.NewReplacer("(", "%28", ")", "%29")

func (page *serverPage) link(q *site.Query, base string) {
	for _, e := range page.Endpoints[:min(len(page.Endpoints), site.EndpointsShown)] {
		link := new(textBudget).listLink(q, "endpoint", e.URL)
		page.Others = append(page.Others, endpointChoice{Endpoint: e, Link: link, Current: e.ID == page.Endpoint.ID})
	}
	if len(page.Endpoints) > 1 && page.Endpoints[1].Status != record.StatusDelisted {
		page.Chosen = page.Endpoint.URL
	}
	var from string
	if !page.At.IsZero() {
		from = site.ExactTime(page.At)
	}
	name := page.Name
	page.Download = new(textBudget).listLink(q, "format", "json")
	page.Feed, page.Log, page.Why = site.WithQuery("/feed.atom", "server", name), site.WithQuery("/changes", "server", name), site.WithQuery("/why", "q", name)
	today := page.Chosen
	if today != "" && page.Endpoint != nil && page.Endpoint.Status == record.StatusDelisted && page.Endpoints[0].Status != record.StatusDelisted {
		today = "" // the server has moved, and "now" is at its new URL
	}
	page.Present = new(textBudget).listLink(q, "at", "", "endpoint", today)
	page.Compare = site.WithQuery("/compare/"+site.EscapeName(name), "endpoint", today, "from", from)
	page.Badge = "/badge/" + site.EscapeName(name) + ".svg"
	page.Snippet = fmt.Sprintf("[![mcp-monitor](%s)](%s)", markdownTargets.Replace(base+page.Badge), markdownTargets.Replace(base+site.ServerPath(name)))
}

// Green reports whether there is no concern. A past state has no assessment, so it is never green.
func (page serverPage) Green() bool { return page.At.IsZero() && page.Assessment.OK() }

// showContent lays out what the server and its card say, and what is flagged in it.
func (s *Handlers) showContent(ctx context.Context, q *site.Query, page *serverPage) (err error) {
	if page.Endpoint == nil {
		return nil
	}
	var (
		budget textBudget
		info   json.RawMessage
		served = page.Moment.Tools
	)
	if served != nil && page.At.IsZero() {
		info, err = s.Store.ServerInfo(ctx, page.Endpoint.ID)
	}
	if err != nil {
		return err
	}
	findings, err := s.findings(ctx, page)
	if err != nil {
		return err
	}
	unquoted := page.warn(findings)
	if served != nil {
		page.Tools = budget.tools(q, served, findingsIn(findings, record.SourceTools), findingsIn(unquoted, record.SourceTools))
	}
	if card, ok := page.Moment.Documents[record.KindCard]; ok {
		page.Card = showCard(q, card, served, page.State.Status == record.StatusOK, findingsIn(unquoted, record.SourceCard))
	}
	page.Prompts = page.showPrompts(q, findings, unquoted)
	page.Info = site.Visible(site.Abridge(serverInfoText(info), site.ShortText))
	page.Instructions = marked(proseOrJSON(page.Moment.Documents[record.KindInstructions].Raw), longText, flagsOf(findingsIn(findings, record.SourceInstructions)))
	return q.Err
}

func serverInfoText(info json.RawMessage) string {
	fields := gjson.GetManyBytes(info, "name", "version")
	if fields[0].Type != gjson.String {
		return string(presentValue(info))
	}
	return strings.TrimSpace(fields[0].Str + " " + fields[1].String())
}

func proseOrJSON(raw json.RawMessage) string {
	if text, ok := jsonString(raw); ok {
		return text
	}
	return indentedJSON(raw)
}

// readTimeline reads the server's last changes. Those worth reading are asked
// for apart, so that no amount of noise or flipping can push them off the page.
func (s *Handlers) readTimeline(ctx context.Context, page *serverPage) error {
	find := store.ChangeQuery{Servers: []string{page.Name}, NewestFirst: true, Limit: timelineChanges}
	if !page.At.IsZero() {
		last, err := s.Store.SeqBefore(ctx, page.At.Add(time.Microsecond))
		if err != nil {
			return err
		}
		find.Before = last + 1
		changes, err := s.Store.LastChanges(ctx, []int64{page.ID}, find.Before)
		if err != nil {
			return err
		}
		page.LastChange = nil
		if c, ok := changes[page.Name]; ok {
			page.LastChange = &c
		}
	}
	latest, err := s.Store.FindHeadlines(ctx, find)
	if err != nil {
		return err
	}
	for _, c := range latest {
		if !record.Passes(c.Severity, c.Flags, toolset.Info) {
			page.Noise = append(page.Noise, page.Row(c))
		}
	}
	if len(page.Noise) > 0 {
		find.Severity = toolset.Info
		latest, err = s.Store.FindHeadlines(ctx, find)
	}
	firstMade := slices.DeleteFunc(slices.Clone(latest), func(c record.Change) bool { return c.Repeats != nil })
	if err == nil && len(latest)-len(firstMade) > timelineRepeats {
		latest, page.Flips = latest[:timelineRepeats], true
		find.Severity, find.SkipRepeats, find.Before = toolset.Info, true, latest[timelineRepeats-1].Seq
		firstMade, err = s.Store.FindHeadlines(ctx, find)
		latest = append(latest, firstMade...)
	}
	for _, c := range latest {
		page.Timeline = append(page.Timeline, page.Row(c))
	}
	return err
}

// Row names a change's endpoint, if there could be any doubt of it.
func (page serverPage) Row(c record.Change) timelineRow {
	if len(page.Endpoints) < 2 {
		return timelineRow{Change: c}
	}
	return timelineRow{c, record.OrZero(c.Endpoint)}
}

// FlagsFirst reports whether a flag is the gravest concern.
func (page serverPage) FlagsFirst() bool {
	return !page.Assessment.OK() && page.Assessment.Concerns[0].Code == record.CodeFlagged
}
