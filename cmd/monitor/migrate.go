package main

import (
	"context"
	"fmt"

	"github.com/mcpmonitor/mcp-monitor/store"
)

type migrateCommand struct {
	databaseFlags
}

func (c *migrateCommand) Run(ctx context.Context, con console) error {
	return c.withStore(ctx, func(db *store.Store) error {
		_, err := fmt.Fprintf(con.out, "The database is at schema version %d.\n", db.SchemaVersion())
		return err
	})
}
