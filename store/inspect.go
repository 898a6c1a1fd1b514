package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Inspect looks at a database without migrating it. It returns the major
// version of its Postgres, and whether it holds a record, of any release.
func Inspect(ctx context.Context, url string) (major int, hasRecord bool, err error) {
	config, err := poolConfig(url)
	if err != nil {
		return 0, false, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return 0, false, cannotConnect(config, err)
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::integer / 10000, to_regclass('log_head') IS NOT NULL`).
		Scan(&major, &hasRecord)
	return major, hasRecord, err
}
