// Package store keeps the record in Postgres, and holds every SQL statement. It
// locks, loads and writes; what a visit or a pull changes is for internal/record/decide to say.
//
// A file is named for its table; if a table has several files, a suffix says what
// each does. The transactions that span tables are in visit.go, pull.go and
// retract.go, and the reads that do in snapshot.go and audit.go.
//
// All methods of a Store are safe for concurrent use, from any number of
// processes. No method reads a clock: callers pass the time.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"golang.org/x/sync/semaphore"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/migrations"
)

// ErrNotFound is returned for a server, endpoint or change that the record does not hold.
var ErrNotFound = errors.New("not in the record")

// Store is a handle on one database.
type Store struct {
	pool    *pgxpool.Pool
	jobs    *river.Client[pgx.Tx] // inserts and deletes jobs, and runs none
	version int64
	// writers bounds the visits in a transaction at once. They queue for the
	// log's head anyway, and must leave connections for pages and the queue.
	writers *semaphore.Weighted
	// largeVisits allows one large answer at a time: parsing it takes many times its size in memory.
	largeVisits *semaphore.Weighted

	visits      *batcher[*decidedVisit, bool]
	hostLoads   *batcher[hostRequest, *HostWork]
	jobEnds     *batcher[int64, struct{}]
	robotsFiles *batcher[*record.RobotsFile, struct{}]

	names atomic.Pointer[nameList]

	exclusions atomic.Pointer[exclusions]
	renewing   sync.Mutex // held while they are loaded
}

// Open connects to a database and migrates it if need be. Its errors never
// hold the URL's password.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool, writers: semaphore.NewWeighted(int64(max(1, config.MaxConns/3))), largeVisits: semaphore.NewWeighted(1)}
	s.visits = newBatcher(s.saveVisits)
	s.hostLoads = newBatcher(s.loadHosts)
	s.jobEnds = newBatcher(s.deleteRunningJobs)
	s.robotsFiles = newBatcher(s.saveRobotsFiles)
	if err = pool.Ping(ctx); err != nil {
		err = cannotConnect(config, err)
	} else if s.version, err = migrations.Up(ctx, pool); err != nil {
		err = fmt.Errorf("cannot migrate %s: %w", describeDatabase(config), err)
	} else if err = s.noticeRestore(ctx); err == nil {
		s.jobs, err = river.NewClient(riverpgxv5.New(pool), &river.Config{})
	}
	if err != nil {
		pool.Close()
		return nil, err
	}
	return s, nil
}

func describeDatabase(config *pgxpool.Config) string {
	return fmt.Sprintf("the database %q at %s:%d", config.ConnConfig.Database, config.ConnConfig.Host, config.ConnConfig.Port)
}

func cannotConnect(config *pgxpool.Config, err error) error {
	return fmt.Errorf("cannot connect to %s: %w; check --database-url, and that Postgres is running", describeDatabase(config), rootCause(err))
}

func poolConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx's own message may quote the password.
		return nil, errors.New("cannot read the database URL; write it as postgres://user:password@host:5432/name, with special characters percent-encoded")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 16
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	// JIT and parallel workers take longer to start than a page may take to load.
	for name, value := range map[string]string{"application_name": "mcp-monitor", "timezone": "UTC", "jit": "off", "max_parallel_workers_per_gather": "0"} {
		if config.ConnConfig.RuntimeParams[name] == "" {
			config.ConnConfig.RuntimeParams[name] = value
		}
	}
	config.AfterConnect = func(_ context.Context, conn *pgx.Conn) error {
		conn.TypeMap().RegisterType(&pgtype.Type{
			Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
		})
		return nil
	}
	return config, nil
}

// rootCause returns the innermost error: pgx reports a failed connection as a
// tree of attempts, over several lines.
func rootCause(err error) error {
	for {
		inner := errors.Unwrap(err)
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			attempts := joined.Unwrap()
			inner = attempts[len(attempts)-1]
		}
		if inner == nil {
			return err
		}
		err = inner
	}
}

// Close waits for statements under way, and closes the connections.
func (s *Store) Close() { s.pool.Close() }

// SchemaVersion is the number of the newest migration, which Open has applied.
func (s *Store) SchemaVersion() int64 { return s.version }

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
