package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mcpmonitor/mcp-monitor/internal/text/when"
)

// The first halves of the keys of our advisory locks. A later release's migration looks for the first two, so they never change.
const (
	lockSweep    = 0x6d6f01
	lockWorker   = 0x6d6f02 // the second half is a random id of the process
	lockDatasets = 0x6d6f20
)

// heldLocks is SQL for the rows of pg_locks whose key has $1 as its first half. objid is the second.
const heldLocks = `pg_locks WHERE locktype = 'advisory' AND classid = $1::integer::oid AND objsubid = 2 AND granted
	AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

const (
	// heartbeat is how long a lock's connection may be silent before it is tested,
	// and how long the test may take.
	heartbeat = 5 * time.Second
)

// ErrLockLost is the cause with which a Lock's context ends if its connection does.
var ErrLockLost = errors.New("lost the connection to the database")

// Lock is an advisory lock on a connection of its own. Postgres frees it when
// its process dies, so there is no lease that must expire first.
type Lock struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// Release frees the lock.
func (l *Lock) Release() {
	l.cancel()
	<-l.done
}

// connect opens a connection for a lock. If our machine stops answering, Postgres
// drops it after about 30 seconds. By then our heartbeat has failed, and we have stopped work.
func (s *Store) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the database: %w", rootCause(err))
	}
	if _, err := conn.Exec(ctx, `SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3`); err != nil {
		closeConn(conn)
		return nil, err
	}
	return conn, nil
}

func closeConn(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), heartbeat)
	defer cancel()
	// Unlocking first means that the lock is free when Release returns, not a moment later.
	_, _ = conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`)
	_ = conn.Close(ctx)
}

// hold watches a connection that holds a lock, until Release. The context that
// it returns ends with ctx, or as soon as the connection fails. notified may be
// nil if the connection does not LISTEN.
func hold(ctx context.Context, conn *pgx.Conn, notified func(*pgconn.Notification)) (context.Context, *Lock) {
	held, lose := context.WithCancelCause(ctx)
	watching, cancel := context.WithCancel(context.WithoutCancel(ctx))
	lock := &Lock{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(lock.done)
		defer closeConn(conn)
		defer lose(nil)
		for watching.Err() == nil {
			wait, stop := context.WithTimeout(watching, heartbeat)
			note, err := conn.WaitForNotification(wait)
			silent := wait.Err() != nil
			stop()
			if silent && watching.Err() == nil {
				ping, stop := context.WithTimeout(context.WithoutCancel(ctx), heartbeat)
				err = conn.Ping(ping)
				stop()
			}
			if note != nil {
				notified(note)
			}
			if err != nil && watching.Err() == nil {
				lose(ErrLockLost)
				return
			}
		}
	}()
	return held, lock
}

// LockSweeps takes the lock under which one process at a time runs a sweep or
// an import. If another holds it, LockSweeps calls waiting and waits; if waiting
// is nil, it returns a nil Lock instead. Do the work under the returned context.
func (s *Store) LockSweeps(ctx context.Context, waiting func()) (context.Context, *Lock, error) {
	return s.lock(ctx, lockSweep, waiting)
}

// LockDatasets is like LockSweeps, for writing the site's datasets. It never waits.
func (s *Store) LockDatasets(ctx context.Context) (context.Context, *Lock, error) {
	return s.lock(ctx, lockDatasets, nil)
}

func (s *Store) lock(ctx context.Context, key int, waiting func()) (context.Context, *Lock, error) {
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	// Polling, because a statement that waits holds a snapshot, and so keeps
	// Postgres from reusing the running sweep's dead rows.
	for tries := 0; ; tries++ {
		var got bool
		err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1, 0)`, key).Scan(&got)
		if got {
			held, lock := hold(ctx, conn, nil)
			return held, lock, nil
		}
		if err != nil || waiting == nil {
			closeConn(conn)
			return nil, nil, err
		}
		if tries == 0 {
			waiting()
		}
		when.Sleep(ctx, 200*time.Millisecond)
	}
}
