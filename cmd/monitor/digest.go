package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
)

type digestCommand struct {
	File string `arg:"" help:"An array of tools, a tools/list result or a JSON-RPC response; - for standard input."`
	JSON bool   `help:"Print JSON."`
}

// digestReport is what --json prints. A digest is null where the list has none.
type digestReport struct {
	Digest       *string `json:"digest"`
	ExtrasDigest *string `json:"extras_digest"`
	Profile      string  `json:"profile"`
	Tools        int     `json:"tools"`
	Refusal      string  `json:"refusal,omitempty"`
}

func (c *digestCommand) Run(_ context.Context, con console) error {
	list, err := readSavedList(c.File, con.in)
	if err != nil {
		return err
	}
	digest, extras, refusal := list.Digest()
	if refusal != nil {
		refusal = fmt.Errorf("%s: %w", plain.FileName(c.File), refusal)
	}
	if digest == "" && extras == "" {
		return refusal
	}
	report := digestReport{Digest: record.Nullable(digest), ExtrasDigest: record.Nullable(extras), Profile: "mcp-tool-set-digest/1", Tools: len(list.Tools)}
	noExtras := "none"
	if refusal != nil {
		report.Refusal, noExtras = refusal.Error(), "refused"
	}
	lines := fmt.Sprintf("digest  %s\nextras  %s\ntools   %d\n", cmp.Or(digest, "refused"), cmp.Or(extras, noExtras), report.Tools)
	if c.JSON {
		err = json.NewEncoder(con.out).Encode(report)
	} else {
		_, err = io.WriteString(con.out, lines)
	}
	switch {
	case err != nil:
		return err
	case digest == "":
		return refusal
	case refusal != nil: // an extra never takes the contract digest away
		_, err = fmt.Fprintf(con.err, "monitor: %s\n", plain.Line(refusal.Error()))
	}
	return err
}
