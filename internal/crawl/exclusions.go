package crawl

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/fetch/visit"
	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
)

const (
	maxExclusionFile = 1 << 20
	// exclusionsSettle is how long the file must stay the same before a missing line is lifted.
	exclusionsSettle = time.Second
)

// ReadExclusions reads the file of --exclude. Errors name the file.
func ReadExclusions(path string) ([]record.Exclusion, error) {
	text, err := plain.ReadFile(path, nil, maxExclusionFile)
	if err != nil {
		return nil, err
	}
	lines, err := record.ParseExclusions(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return lines, nil
}

// exclusionFile is what this process last read from ExcludeFile.
type exclusionFile struct {
	sync.Mutex
	lines []record.Exclusion
	since time.Time // when they were first read
	// replaced is set once they have replaced the stored ones.
	replaced bool
	problem  localProblem // of the last attempt to renew them
}

// storeExclusions stores the lines of ExcludeFile, for all workers, and reports whether they replaced
// the stored ones. New lines are stored at once. Unless replace is set, a line that has gone is lifted only when the
// file has settled, since it may be half saved. A file that cannot be read changes nothing.
func (c *Crawler) storeExclusions(ctx context.Context, replace bool) (replaced bool, err error) {
	if c.ExcludeFile == "" {
		return false, nil
	}
	f := &c.excluding
	f.Lock()
	defer f.Unlock()
	lines, err := ReadExclusions(c.ExcludeFile)
	if err != nil {
		return false, fmt.Errorf("the exclusions stay as they were, since --exclude cannot be read: %w", err)
	}
	edited := f.since.IsZero() || !slices.Equal(lines, f.lines)
	settled := !edited && time.Since(f.since) >= exclusionsSettle
	replace = replace || settled && !f.replaced
	if !edited && !replace {
		return false, nil
	}
	if err := c.store.SetExclusions(ctx, lines, replace); err != nil {
		return false, err
	}
	f.lines, f.replaced = lines, replace
	if edited {
		f.since = time.Now()
	}
	return replace, nil
}

// watchExclusions obeys an edit of the file without waiting for a sweep.
func (c *Crawler) watchExclusions(ctx context.Context) {
	replaced, err := c.storeExclusions(ctx, false)
	if replaced {
		err = c.markExcluded(ctx)
	}
	if ctx.Err() == nil {
		c.excluding.problem.set(c.Log, "could not renew the exclusions", err)
	}
}

// applyExclusions brings a sweep's endpoints in line with the file, after the pull.
func (c *Crawler) applyExclusions(ctx context.Context, sweep int64) error {
	if _, problem := c.storeExclusions(ctx, true); problem != nil {
		if err := c.store.NoteProblem(ctx, sweep, problem.Error()); err != nil {
			return err
		}
	}
	return c.markExcluded(ctx)
}

// markExcluded makes due the endpoints whose status must change, and logs what the selectors miss.
func (c *Crawler) markExcluded(ctx context.Context) error {
	report, err := c.store.ApplyExclusions(ctx)
	for _, why := range report.Unmatched[:min(len(report.Unmatched), 20)] {
		c.Log.Warn("an exclusion picks no server by name, so it counts only as a host or URL", "why", why)
	}
	for _, u := range report.Spared {
		c.Log.Warn("a URL of an excluded server is still read, because another server used it first; to exclude it too, add its line to --exclude",
			"server", u.Server, "first", u.FirstServer, "line", u.Line)
	}
	return err
}

// allExcluded reports whether a run will send nothing, so that its host need not even be looked up.
func (s *hostRun) allExcluded() bool {
	return !slices.ContainsFunc(s.queue, func(t target) bool {
		u, err := visit.Parse(t[0].Target)
		if err != nil {
			return true
		}
		_, excluded := s.crawler.store.Excluded(u)
		return !excluded
	})
}
