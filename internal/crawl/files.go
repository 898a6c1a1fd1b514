package crawl

import (
	"math"
	"syscall"
)

// spareFiles is how many file descriptors are kept for the database, the site and look-ups.
const spareFiles = 128

// fitWorkers lowers Workers to what the limit of open files allows. Each visit
// may hold two connections: an event stream, and the POST beside it.
func (c *Crawler) fitWorkers() {
	var limit syscall.Rlimit // Go has raised it as far as it may
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return
	}
	files, each := int(min(limit.Cur, math.MaxInt32)), 2*max(1, c.Settings.PerHost)
	if fit := max(1, (files-spareFiles)/each); fit < c.Workers {
		c.Log.Warn("using fewer workers, to fit the limit of open files; raise it with ulimit -n or LimitNOFILE",
			"limit", files, "workers", fit, "asked", c.Workers, "needed", c.Workers*each+spareFiles)
		c.Workers = fit
	}
}
