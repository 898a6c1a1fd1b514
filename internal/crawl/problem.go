package crawl

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"
)

// problemLogInterval is how often a problem that lasts is logged.
const problemLogInterval = time.Minute

// localProblem is what went wrong in this process and is not in the record,
// perhaps because the database could not be written.
type localProblem struct {
	mu       sync.Mutex
	err      error
	finished int64 // the last sweep known to have finished
	loggedAt time.Time
}

// Problem says what has gone wrong in this process since the last sweep finished and is not
// stored with a sweep, or else why the exclusions are out of date. It is empty if all is well.
func (c *Crawler) Problem() string {
	return cmp.Or(c.problem.text(), c.excluding.problem.text())
}

func (p *localProblem) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		return ""
	}
	return p.err.Error()
}

// keepProblem keeps err for Problem, until the next sweep finishes.
func (c *Crawler) keepProblem(message string, err error) { c.problem.set(c.Log, message, err) }

// set replaces the problem, and logs it with message unless it is nil or one was logged a moment ago.
func (p *localProblem) set(log *slog.Logger, message string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil && (p.err == nil || time.Since(p.loggedAt) > problemLogInterval) {
		p.loggedAt = time.Now()
		log.Error(message, "error", err)
	}
	p.err = err
}

// sweepFinished clears the problem, the first time that it is called for a sweep.
func (p *localProblem) sweepFinished(id int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if id > p.finished {
		p.finished, p.err = id, nil
	}
}

// noteProblem stores a failure on our side with its sweep, or else keeps it in this process.
func (c *Crawler) noteProblem(ctx context.Context, r *sweepContext, problem error) (err error) {
	if r.ID != 0 {
		err = c.store.NoteProblem(ctx, r.ID, problem.Error())
	}
	if ctx.Err() == nil && (r.ID == 0 || err != nil) {
		c.keepProblem("a visit was lost, and will be made again", problem)
	}
	return err
}
