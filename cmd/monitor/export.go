package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"iter"

	"github.com/mcpmonitor/mcp-monitor/store"
)

func init() { register[exportCommand]("Researchers", "export", "Write a table of the record.") }

type exportCommand struct {
	Table string `arg:"" enum:"changes,endpoints" help:"changes or endpoints."`
	databaseFlags
}

func (c *exportCommand) Run(ctx context.Context, con console) error {
	return c.withStore(ctx, func(db *store.Store) error {
		return db.WithSnapshot(ctx, func(s *store.Snapshot) error {
			if c.Table == "changes" {
				return exportRows(con.out, s.Changes(ctx))
			}
			return exportRows(con.out, s.Endpoints(ctx))
		})
	})
}

func exportRows[T any](w io.Writer, rows iter.Seq2[T, error]) error {
	out := bufio.NewWriter(w)
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	for row, err := range rows {
		if err != nil {
			return err
		}
		if err := enc.Encode(row); err != nil {
			return err
		}
	}
	return out.Flush()
}
