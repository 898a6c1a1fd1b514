// Package migrations holds the database schema, as embedded goose migrations.
// A released migration is never edited; a change of schema is a new file. The
// package imports no other of ours, so that no refactoring can alter a migration.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed *.sql
var files embed.FS

// migrationLock names the advisory lock under which one process migrates.
const migrationLock = 0x6d63706d6f6e // "mcpmon"

// crawling is true while a process of any release sweeps or works jobs: these are the keys of its locks.
var crawling = fmt.Sprintf(`SELECT EXISTS (SELECT FROM pg_locks JOIN pg_database d ON d.oid = database
	WHERE datname = current_database() AND locktype = 'advisory' AND objsubid = 2 AND classid IN (%d, %d))`, 0x6d6f01, 0x6d6f02)

// Up brings the database to the newest schema and returns its version. Any
// number of processes may call it at once. It writes nothing to a database
// that is up to date, and refuses one that a later release has migrated, or
// that an earlier one is still writing to.
func Up(ctx context.Context, pool *pgxpool.Pool) (int64, error) {
	lock, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return 0, err
	}
	defer lock.Close(context.WithoutCancel(ctx))
	if _, err := lock.Exec(ctx, `SELECT pg_advisory_lock($1)`, int64(migrationLock)); err != nil {
		return 0, err
	}

	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithDisableGlobalRegistry(true),
		goose.WithGoMigrations(riverSchema(1, 8, pool), fillHistory(9, pool), fillRemovedTools(12, pool)))
	if err != nil {
		return 0, err
	}
	current, newest, err := provider.GetVersions(ctx)
	if err != nil {
		return 0, err
	}
	if current > newest {
		return 0, fmt.Errorf("its schema is version %d, and this monitor knows versions up to %d; upgrade monitor", current, newest)
	}
	var inUse bool
	if current < newest {
		if err := lock.QueryRow(ctx, crawling).Scan(&inUse); err != nil {
			return 0, err
		}
	}
	if inUse {
		return 0, fmt.Errorf("an older monitor is still running on it (schema version %d, not %d); stop that first", current, newest)
	}
	_, err = provider.Up(ctx)
	return newest, err
}

// riverSchema is the goose migration that takes River's tables to a pinned
// version. It runs outside a transaction because River's own steps must commit
// one by one.
func riverSchema(version int64, riverVersion int, pool *pgxpool.Pool) *goose.Migration {
	up := func(ctx context.Context, _ *sql.DB) error {
		migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return err
		}
		existing, err := migrator.ExistingVersions(ctx)
		if err != nil {
			return err
		}
		if n := len(existing); n > 0 && existing[n-1].Version >= riverVersion {
			return nil // an earlier run died before goose noted this step
		}
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: riverVersion})
		return err
	}
	return goose.NewGoMigration(version, &goose.GoFunc{RunDB: up}, nil)
}
