package egress

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// smallReaders is how many leases can read their allowance at once: two
// endpoints on each of 256 hosts, and room to spare.
const smallReaders = 640

// Budget bounds the decoded response bytes that a process holds at once. A read
// that does not fit waits. It is safe for concurrent use.
//
// Half of it is kept for each lease's first bytes (a 1,280th of the budget
// each), so ordinary answers never queue behind huge ones. A quarter is shared
// by whatever is read beyond that. The last quarter is for one lease at a time,
// the oldest that had to wait, which from then on never waits again; so some
// lease can always finish. The bound holds as long as callers stop a lease at a
// quarter of the budget.
type Budget struct {
	allowance int64

	mu           sync.Mutex
	small, large int64 // what is free in each part
	leases       uint64
	favoured     *Lease
	waiters      []*waiter // oldest lease first
}

// NewBudget returns a budget of so many bytes.
func NewBudget(bytes int64) *Budget {
	return &Budget{allowance: bytes / 2 / smallReaders, small: bytes / 2, large: bytes / 4}
}

// Lease holds the bytes read for one piece of work.
type Lease struct {
	budget *Budget
	parent *Lease
	age    uint64
	window atomic.Int64 // the widest decoder's window charged so far

	// These are guarded by the budget's mutex.
	small, large int64
	released     bool
	waiting      int
	waitingSince time.Time
	waited       time.Duration
}

type waiter struct {
	lease   *Lease
	bytes   int64
	granted chan struct{}
}

type leaseKey struct{}

func leaseOf(ctx context.Context) *Lease {
	lease, _ := ctx.Value(leaseKey{}).(*Lease)
	return lease
}

// Lease starts an empty lease, without waiting. The bodies of requests made
// with the context returned are charged to it. A lease taken under another may
// proceed whenever that one may, and its waits count as that one's too.
func (b *Budget) Lease(ctx context.Context) (context.Context, *Lease) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.leases++
	lease := &Lease{budget: b, age: b.leases}
	if outer := leaseOf(ctx); outer != nil && outer.budget == b {
		lease.parent = outer
	}
	return context.WithValue(ctx, leaseKey{}, lease), lease
}

// Release gives the lease's bytes back; call it once they are no longer held.
// Later reads are not charged, and a second call does nothing.
func (l *Lease) Release() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.small += l.small
	b.large += l.large
	l.small, l.large, l.released = 0, 0, true
	if b.favoured == l {
		b.favoured = nil
		if i := slices.IndexFunc(b.waiters, func(w *waiter) bool { return !w.lease.released }); i >= 0 {
			b.favoured = b.waiters[i].lease
		}
	}
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		if !b.take(w.lease, w.bytes) {
			return false
		}
		close(w.granted)
		return true
	})
}

// Waited returns how long the lease's reads have stood waiting for the budget,
// so far. That time is our doing, not the server's.
func (l *Lease) Waited() time.Duration {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	if l.waiting > 0 {
		return l.waited + time.Since(l.waitingSince)
	}
	return l.waited
}

// charge adds n bytes to the lease, waiting until they fit or ctx ends.
func (l *Lease) charge(ctx context.Context, n int64) error {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.take(l, n) {
		return nil
	}
	w := &waiter{lease: l, bytes: n, granted: make(chan struct{})}
	at, _ := slices.BinarySearchFunc(b.waiters, l.age, func(w *waiter, age uint64) int { return cmp.Compare(w.lease.age, age) })
	b.waiters = slices.Insert(b.waiters, at, w)
	l.countWaiting(+1)
	defer l.countWaiting(-1)

	b.mu.Unlock()
	select {
	case <-w.granted:
		b.mu.Lock()
		return nil
	case <-ctx.Done():
		b.mu.Lock()
		b.waiters = slices.DeleteFunc(b.waiters, func(other *waiter) bool { return other == w })
		return ctx.Err()
	}
}

// chargeWindow pays for a decoder's memory. A lease reads its bodies in turn,
// so it pays for the widest only.
func (l *Lease) chargeWindow(ctx context.Context, size int64) error {
	more := size - l.window.Load()
	if more <= 0 {
		return nil
	}
	if err := l.charge(ctx, more); err != nil {
		return err
	}
	l.window.Add(more)
	return nil
}

func (l *Lease) countWaiting(change int) {
	now := time.Now()
	for ; l != nil; l = l.parent {
		if l.waiting > 0 {
			l.waited += now.Sub(l.waitingSince)
		}
		l.waiting += change
		l.waitingSince = now
	}
}

// take charges n bytes to l if it may have them now.
func (b *Budget) take(l *Lease, n int64) bool {
	if l.released || l.under(b.favoured) {
		return true
	}
	small := min(n, b.allowance-l.small, b.small)
	if large := n - small; large <= b.large {
		b.small, l.small = b.small-small, l.small+small
		b.large, l.large = b.large-large, l.large+large
		return true
	}
	if b.favoured == nil {
		b.favoured = l
	}
	return b.favoured == l
}

// under reports whether l is outer or was taken under it.
func (l *Lease) under(outer *Lease) bool {
	for ; l != nil; l = l.parent {
		if l == outer {
			return true
		}
	}
	return false
}
