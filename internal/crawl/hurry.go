package crawl

import (
	"context"
	"slices"
)

// queueHurried gets hurried endpoints a worker, or the attention of this process's run on their host.
func (c *Crawler) queueHurried(ctx context.Context) error {
	hosts, err := c.store.QueueHurried(ctx)
	for _, host := range hosts {
		if run, ok := c.runs.Load(host); ok {
			select {
			case run.(*hostRun).news <- struct{}{}:
			default:
			}
		}
	}
	return err
}

// takeHurried puts the host's hurried endpoints at the head of the queue, but for those being visited.
func (s *hostRun) takeHurried(ctx context.Context) {
	s.hasNews = false
	host, err := s.crawler.store.HostWork(ctx, s.host.ID, s.crawler.now())
	if err != nil {
		s.fail(err)
		return
	}
	taken := map[targetKey]bool{}
	hurried := slices.DeleteFunc(groupTargets(host.Endpoints), func(t target) bool { return !t.hurried() || s.underWay[t.key()] })
	for _, t := range hurried {
		taken[t.key()] = true
	}
	s.queue = append(hurried, slices.DeleteFunc(s.queue, func(t target) bool { return taken[t.key()] })...)
}
