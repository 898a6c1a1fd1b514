package web

import (
	"bytes"
	"cmp"
	"html/template"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/mcpmonitor/mcp-monitor/internal/obey"
	"github.com/mcpmonitor/mcp-monitor/robots"
)

// largestCopied is the largest mended file that a page holds for its copy button.
const largestCopied = 64 << 10

// fixChoice is the narrowest fix, and the other ways to change the file.
type fixChoice struct {
	Best   fixOffer
	Others []fixOffer
}

// fixOffer is one variant of a fix. If Problem is set, it could not be made.
type fixOffer struct {
	Variant        robots.Variant
	Title, Problem string
	*robots.Fix
	Diff fileListing
	// Download is where the whole file is; empty if it is not stored.
	Download string
}

// offerFixes mends a file in each way. download, if set, lacks only the variant's name.
func offerFixes(file *robots.File, agent obey.Agent, targets []robots.Target, download string) *fixChoice {
	offer := func(variant robots.Variant, title string) fixOffer {
		o := fixOffer{Variant: variant, Title: title}
		var err error
		if o.Fix, err = agent.Fix(file, variant, targets...); err != nil {
			o.Problem = err.Error()
			return o
		}
		listing := numberLines(robots.Parse(o.Text).Lines())
		var added []int
		for _, line := range o.Added {
			listing[line.Number-1].Text, listing[line.Number-1].Class = line.Text, "added"
			added = append(added, line.Number)
		}
		if o.Diff = listing.around(added); download != "" {
			o.Download = download + string(variant)
		}
		return o
	}
	choice := &fixChoice{Best: offer(robots.Narrowest, "")}
	if agent.Token != "*" {
		choice.Others = append(choice.Others, offer(robots.OwnGroup, "Open it to "+agent.Token+" alone"))
	}
	choice.Others = append(choice.Others, offer(robots.Compatible, "Open it to first-match parsers too"))
	if agent.Token != "*" {
		choice.Others = append(choice.Others, offer(robots.OptOut, "Opt out altogether"))
	}
	return choice
}

// NewLines returns the added lines, for the clipboard.
func (o fixOffer) NewLines() string {
	var b strings.Builder
	for _, line := range o.Added {
		b.WriteString(line.Text + "\n")
	}
	return b.String()
}

// Whole returns the mended file for the clipboard, or nothing if a page cannot carry it unchanged.
func (o fixOffer) Whole() template.HTML {
	if len(o.Text) > largestCopied || !utf8.Valid(o.Text) || bytes.IndexByte(o.Text, 0) >= 0 {
		return ""
	}
	// An HTML parser turns a plain CR into LF.
	return template.HTML(strings.ReplaceAll(template.HTMLEscapeString(string(o.Text)), "\r", "&#13;"))
}

// whyFix serves the whole mended file of a refused endpoint.
func (s *site) whyFix(w http.ResponseWriter, r *http.Request) error {
	id, err := recordID(r, "endpoint")
	if err != nil {
		return err
	}
	c, err := s.loadCase(r.Context(), id)
	if err != nil {
		return err
	}
	if c.Fixes == nil {
		return notFound("No rule refuses this endpoint now, so there is nothing to mend.")
	}
	variant := cmp.Or(robots.Variant(r.FormValue("variant")), robots.Narrowest)
	for _, offer := range append(c.Fixes.Others, c.Fixes.Best) {
		if offer.Variant == variant && offer.Fix != nil {
			w.Header().Set("Content-Disposition", `attachment; filename="robots.txt"`)
			serveForeignText(w, offer.Text)
			return nil
		}
	}
	return notFound("There is no fix of that kind for this endpoint.")
}
