package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/mcpmonitor/mcp-monitor/internal/research/dataset"
	"github.com/mcpmonitor/mcp-monitor/internal/research/export"
	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
	"github.com/mcpmonitor/mcp-monitor/internal/tlog/signing"
	"github.com/mcpmonitor/mcp-monitor/store"
)

type datasetCommand struct {
	Dir       string   `arg:"" help:"A new or empty folder."`
	Format    []string `placeholder:"FORMAT" help:"Only this format of each table: jsonl, csv or parquet; may repeat. changes.jsonl is always written."`
	Author    []string `sep:"none" placeholder:"NAME" help:"Who to cite; may repeat."`
	PublicURL string   `name:"public-url" placeholder:"URL" help:"Where the site is, for the citation."`
	keyFlags
	databaseFlags
}

func (c *datasetCommand) Run(ctx context.Context, con console) error {
	options := dataset.Options{Authors: c.Author}
	if c.PublicURL != "" {
		site, err := url.Parse(c.PublicURL)
		if err != nil || site.Host == "" || site.User != nil || (site.Scheme != "http" && site.Scheme != "https") {
			return errors.New("--public-url must be an http or https URL with no credentials, such as https://monitor.example.org")
		}
		options.URL = site.String()
	}
	for _, name := range c.Format {
		format, err := export.ParseFormat(name)
		if err != nil {
			return err
		}
		options.Formats = append(options.Formats, format)
	}
	if err := dataset.CheckFolder(c.Dir); err != nil {
		return err
	}
	return c.withStore(ctx, func(db *store.Store) (err error) {
		warnIfEmpty(ctx, db, con)
		signer := &signing.Signer{Store: db, KeyFile: c.keyPath(c.dataDir()), PublicURL: c.PublicURL, Log: new(logFlags).logger(con.err)}
		if options.Key, err = signer.Key(ctx); err != nil {
			return err
		}
		options.Checkpoint = signer.Checkpoint
		summary, err := dataset.Write(ctx, db, c.Dir, options)
		if err == nil {
			fmt.Fprintf(con.err, "Wrote %s, %s and %s to %s. Cite it as:\n%s\n", plain.Count(int(summary.Tree.N), "change"),
				plain.Count(int(summary.Rows["endpoints"]), "endpoint"), plain.Count(int(summary.Rows["coverage"]), "sweep"), plain.Line(c.Dir), plain.Line(summary.Citation))
		}
		return err
	})
}
