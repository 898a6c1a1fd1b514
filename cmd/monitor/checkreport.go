package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/mcpmonitor/mcp-monitor/internal/check"
	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// checkReport is what "check --json" prints.
type checkReport struct {
	Lock    string         `json:"lock"`
	Updated bool           `json:"updated"`
	Pruned  int            `json:"pruned"`
	Servers []check.Result `json:"servers"`
}

func (r checkReport) count(outcome check.Outcome) (n int) {
	for _, result := range r.Servers {
		if result.Outcome == outcome {
			n++
		}
	}
	return n
}

// hashCommand matches how Azure Pipelines, TeamCity and GitHub's older form
// begin a command, anywhere in a line. GitHub's "::" counts only at a line's
// start, where the report puts no foreign text.
var hashCommand = regexp.MustCompile(`##(\w*\[)`)

func (r checkReport) print(w io.Writer, asJSON bool) error {
	var out bytes.Buffer
	if asJSON {
		enc := jsonLines(&out)
		if err := enc.Encode(r); err != nil {
			return err
		}
	} else {
		r.describe(&out)
	}
	text := check.Visible(bytes.ToValidUTF8(out.Bytes(), []byte("\uFFFD")))
	_, err := w.Write(hashCommand.ReplaceAll(text, []byte(`#\u0023${1}`)))
	return err
}

func (r checkReport) describe(out *bytes.Buffer) {
	word := func(outcome check.Outcome) string {
		switch {
		case r.Updated && outcome == check.NotLocked:
			return "added"
		case r.Updated && outcome == check.Drifted:
			return "accepted"
		}
		return strings.ReplaceAll(string(outcome), "-", " ")
	}
	for _, result := range r.Servers {
		fmt.Fprintf(out, "%-11s  %s\n", word(result.Outcome), plain.Line(strings.TrimSpace(result.Name+"  "+result.URL)))
		var lines bytes.Buffer
		if result.Detail != "" {
			fmt.Fprintln(&lines, plain.Line(result.Detail))
		}
		switch handle := plain.Line(cmp.Or(result.Name, result.URL)); {
		case result.Outcome == check.NotChecked:
			fmt.Fprintf(&lines, "Give its saved tools/list with --tools %q, or record a skip with --update --skip %q.\n", handle+"=FILE", handle+"=REASON")
		case result.Outcome == check.NotLocked && !r.Updated:
			fmt.Fprintf(&lines, "%s has no tool list for it; accept it with --update.\n", plain.Line(r.Lock))
		}
		if result.Tools != nil {
			describeDiff(&lines, *result.Tools)
		}
		if result.Instructions != nil {
			diff := *result.Instructions
			diff.Summary, diff.Details = "its instructions to the model changed", []toolset.Detail{}
			if result.Outcome == check.NotLocked {
				diff.Summary = "its instructions to the model should be read"
			}
			for _, detail := range result.Instructions.Details {
				detail.Tool = "(instructions)"
				diff.Details = append(diff.Details, detail)
			}
			describeDiff(&lines, diff)
		}
		for line := range strings.Lines(lines.String()) {
			if line != "\n" {
				out.WriteString("  | " + line)
			}
		}
	}
	var counts []string
	for _, outcome := range []check.Outcome{check.Drifted, check.NotLocked, check.NotChecked, check.Changed, check.Unchanged, check.Skipped} {
		if n := r.count(outcome); n > 0 {
			counts = append(counts, plain.Number(n)+" "+word(outcome))
		}
	}
	if r.Pruned > 0 {
		counts = append(counts, plain.Number(r.Pruned)+" more pruned")
	}
	fmt.Fprintf(out, "\n%s: %s.", plain.Count(len(r.Servers), "server"), strings.Join(counts, ", "))
	if r.Updated {
		fmt.Fprintf(out, " Wrote %s.", plain.Line(r.Lock))
	} else if r.count(check.Drifted) > 0 {
		out.WriteString(" Once you have read the changes, accept them with --update.")
	}
	out.WriteByte('\n')
}
