package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/research/survey"
	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
)

const maxPanel = 64 << 20

type surveyCommand struct {
	Panel        string `arg:"" help:"A file of endpoint URLs, one a line or CSV with a URL column; - for standard input."`
	JSON         bool   `help:"Print a JSON row for each endpoint, and the table on standard error."`
	Save         string `xor:"folder" placeholder:"DIR" help:"Keep the responses in this new folder."`
	From         string `xor:"folder" placeholder:"DIR" help:"Use the responses saved in this folder, with no network."`
	Column       string `placeholder:"HEADING" help:"The CSV column that holds the endpoints, if several hold URLs."`
	networkFlags `group:"Network:"`
}

func (c *surveyCommand) Run(ctx context.Context, con console) error {
	text, err := plain.ReadFile(c.Panel, con.in, maxPanel)
	if err != nil {
		return err
	}
	panel, err := survey.ReadPanel(string(text), c.Column)
	if err != nil {
		return fmt.Errorf("%s: %w", plain.FileName(c.Panel), err)
	}
	if panel.Repeats+panel.Blanks > 0 {
		fmt.Fprintf(con.err, "note: left out of the panel: repeated URLs %d, rows with no URL %d\n", panel.Repeats, panel.Blanks)
	}
	source, err := c.source()
	if err != nil {
		return err
	}
	start, bar := time.Now(), newProgressBar(con.err)
	result, err := survey.Run(ctx, panel.URLs, c.Agent, source, func(done, hosts int) { bar.draw("robots.txt", done, hosts) })
	if err != nil {
		return err
	}
	if result.Private > 0 {
		fmt.Fprintf(con.err, "warning: hosts with no public address were not asked, and count as unreachable (%d); --allow-private asks them\n", result.Private)
	}
	run := fmt.Sprintf("as %s, in %v, with a %v time-out", c.Agent, time.Since(start).Round(time.Second/10), c.Timeout)
	if c.From != "" {
		run = fmt.Sprintf("as %s, from saved responses", c.Agent)
	}
	table := append(result.Figures.Table(), survey.Finding{Name: "The survey's run", Figure: run})
	if !c.JSON {
		return printFindings(con.out, table)
	}
	out := bufio.NewWriter(con.out)
	for _, row := range result.Rows {
		if err := jsonLines(out).Encode(row); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return printFindings(con.err, table)
}

func (c *surveyCommand) source() (survey.Source, error) {
	if c.From != "" {
		return survey.Saved(c.From)
	}
	out, err := c.egress()
	if err != nil {
		return nil, err
	}
	if c.Save != "" {
		return survey.Saving(survey.Live(out, c.Timeout), c.Save)
	}
	return survey.Live(out, c.Timeout), nil
}

func printFindings(w io.Writer, table []survey.Finding) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, finding := range table {
		fmt.Fprintf(columns, "%s\t%s\n", finding.Name, finding.Figure)
	}
	return columns.Flush()
}
