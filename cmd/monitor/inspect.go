package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpmonitor/mcp-monitor/internal/check"
	"github.com/mcpmonitor/mcp-monitor/internal/fetch/gate"
	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/record/decide"
	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
	"github.com/mcpmonitor/mcp-monitor/mcpclient"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

type inspectCommand struct {
	Server       string `arg:"" name:"url|file" help:"An endpoint's URL, or a saved tool list; - for standard input."`
	JSON         bool   `help:"Print JSON."`
	Save         string `placeholder:"FILE" help:"Write the tools and instructions as served, for diff, digest and check --tools."`
	SendHeaders  bool   `help:"Send the headers that your MCP client's config has for this URL, with their variables expanded."`
	Config       string `placeholder:"FILE" help:"With --send-headers, the config (default: those in their usual places)."`
	networkFlags `group:"Network:"`
}

// inspection is an endpoint as the API gives it, and what else one look shows.
type inspection struct {
	record.Endpoint
	ServerInfo   json.RawMessage     `json:"server_info"`
	Instructions json.RawMessage     `json:"instructions"`
	Tokens       *int                `json:"tokens"`
	ToolCosts    []toolCost          `json:"tool_costs"`
	CardTools    []string            `json:"card_tools"` // the names that the card claims
	Violations   []toolset.Violation `json:"violations"`
	// Documents are the other side documents that were read; null where there is none.
	Documents map[record.Kind]json.RawMessage `json:"documents,omitempty"`

	saved       bool // it is of a file
	robotsFile  *record.RobotsFile
	cardUnknown bool
}

type toolCost struct {
	Name   string `json:"name"`
	Tokens int    `json:"tokens"`

	description string
}

func (c *inspectCommand) isURL() bool { return strings.Contains(c.Server, "://") }

// Validate is called by kong once the flags are parsed.
func (c *inspectCommand) Validate() error {
	switch info, err := os.Stat(c.Save); {
	case c.Save != "" && !c.isURL():
		return errors.New("--save writes what a server serves, so give a URL such as https://example.com/mcp")
	case c.Save == "-" || strings.HasSuffix(c.Save, "/") || err == nil && info.IsDir():
		return errors.New("--save takes a file's name")
	case c.Config != "" && !c.SendHeaders:
		return errors.New("--config is read only for its headers, so it needs --send-headers")
	case c.Agent == "*":
		return errors.New(`--agent "*" is for robots and survey; a read needs a token that publishers can name`)
	}
	return c.networkFlags.Validate()
}

func (c *inspectCommand) Run(ctx context.Context, con console) error {
	var report inspection
	var err error
	if c.isURL() {
		report, err = c.inspectServer(ctx, con)
	} else {
		report, err = inspectFile(c.Server, con.in)
	}
	if err != nil {
		return err
	}
	if err := report.print(con.out, c.JSON); err != nil {
		return err
	}
	if flags, _ := report.Standing(); len(flags) > 0 || report.Status != record.StatusOK {
		return errNegative
	}
	return nil
}

func (c *inspectCommand) inspectServer(ctx context.Context, con console) (report inspection, err error) {
	out, err := c.egress()
	if err != nil {
		return report, err
	}
	server, err := check.ServerAt(c.Server)
	url := server.URL
	if err != nil {
		return report, fmt.Errorf("%s: %w", url, err)
	}
	if c.SendHeaders {
		config, err := check.SignIn{Egress: out, Getenv: os.Getenv}.FromConfig(&server, c.Config)
		if err != nil {
			return report, fmt.Errorf("%s: %w", url, err)
		}
		fmt.Fprintf(con.err, "monitor: using the headers in %s\n", plain.Line(config))
		for _, note := range server.Notes {
			fmt.Fprintf(con.err, "monitor: %s\n", plain.Line(note))
		}
	}
	seen, err := check.Live{Egress: out, Agent: c.Agent, Version: version(), Timeout: c.Timeout}.Look(ctx, server)
	if _, paused := errors.AsType[*gate.Paused](err); paused {
		seen = record.Visit{At: time.Now(), Status: record.StatusRateLimited, Detail: fmt.Sprintf("It was not read: %v.", err)}
	} else if err != nil {
		return report, fmt.Errorf("%s: %w", url, err)
	}
	visit := decide.HashVisit(seen)
	visit.Parse()
	report = inspectVisit(url, visit)
	switch {
	case c.Save == "":
	case visit.Read == nil:
		fmt.Fprintf(con.err, "monitor: no list was read, so %s was not written\n", plain.Line(c.Save))
	default:
		err = writeExport(c.Save, con.out, func(w io.Writer) error { return writeSavedList(w, visit.Read, visit.At) })
	}
	return report, err
}

func inspectFile(path string, stdin io.Reader) (inspection, error) {
	saved, err := readSavedList(path, stdin)
	if errors.Is(err, os.ErrNotExist) {
		return inspection{}, fmt.Errorf("%w; a server's URL starts with https://", err)
	} else if err != nil {
		return inspection{}, err
	}
	report := inspection{saved: true, Endpoint: record.Endpoint{
		URL: plain.FileName(path), Status: record.StatusOK, Detail: "It is a saved list of " + plain.Count(len(saved.Tools), "tool") + ".",
	}}
	if !saved.ReadAt.IsZero() {
		report.LastReadAt = &saved.ReadAt
	}
	report.judge(decide.ReadContent(&decide.ToolList{List: saved.List}, saved.Instructions))
	return report, nil
}

func inspectVisit(url string, v *decide.HashedVisit) inspection {
	report := inspection{Endpoint: record.Endpoint{URL: url, Status: v.Status, Detail: v.Detail, CheckedAt: new(v.At.UTC())}}
	if len(v.Verdicts) > 0 {
		report.Robots, report.robotsFile = &v.Verdicts[0].Verdict, v.Verdicts[0].File
	}
	content := decide.Content{List: v.List, Documents: map[record.Kind]record.Document{}}
	if read := v.Read; read != nil {
		report.LastReadAt, report.Protocol, report.ServerInfo = report.CheckedAt, &read.Protocol, read.ServerInfo
	}
	report.Documents = map[record.Kind]json.RawMessage{}
	for kind, reading := range v.Documents {
		if kind != record.KindCard && kind != record.KindInstructions && (reading.Known || reading.Raw != nil) {
			report.Documents[kind] = reading.Raw
		}
		if reading.Known {
			content.Documents[kind] = reading.Document
		}
	}
	card, known := content.Documents[record.KindCard]
	if report.cardUnknown = !known; card.Raw != nil {
		report.Card = &record.CardSummary{URL: card.URL, Tools: card.Tools}
	}
	report.judge(content)
	return report
}

// judge fills in all that follows from what was served.
func (r *inspection) judge(content decide.Content) {
	flags, findings := decide.Standing(content)
	r.Flags, r.Findings, r.Instructions = &flags, &findings, content.Documents[record.KindInstructions].Raw
	r.ToolCosts, r.CardTools, r.Violations = []toolCost{}, []string{}, []toolset.Violation{}
	if card, err := mcpclient.ParseCard(content.Documents[record.KindCard].Raw); err == nil {
		if claimed, err := toolset.New(card.Tools); err == nil {
			r.CardTools = append(r.CardTools, decide.OnlyIn(claimed, new(toolset.List))...)
		}
	}
	if content.List == nil {
		return
	}
	list := content.List.List
	r.Tools, r.Tokens, r.Violations = new(len(list.Tools)), new(0), list.Violations()
	for _, tool := range list.Tools {
		cost := toolCost{Name: tool.Name, Tokens: tool.Tokens(), description: gjson.GetBytes(tool.Raw, "description").Str}
		r.ToolCosts, *r.Tokens = append(r.ToolCosts, cost), *r.Tokens+cost.Tokens
	}
	digest, extras, _ := list.Digest() // a refused one is null, as in the API
	r.Digest, r.ExtrasDigest = record.Nullable(digest), record.Nullable(extras)
}
