package decide

import (
	"slices"
	"time"
)

// A host's budget of stored bytes. docs/operating.md states it under Limits.
const (
	// budgetPeriod is the time in which a spent budget comes back, at an even rate.
	budgetPeriod = 30 * 24 * time.Hour
	hostBytes    = 32 << 20
	bytesPerURL  = 256 << 10
)

// Storage is how much of its budget a host had used at a time.
type Storage struct {
	Used int64
	At   time.Time
	// URLs counts the host's distinct listed URLs.
	URLs int
}

// Budget is how many bytes the host's visits may add to the record in budgetPeriod.
func (s Storage) Budget() int64 { return hostBytes + int64(s.URLs)*bytesPerURL }

// Add counts the bytes that a visit to one URL stored. If they leave the host
// past its budget, it returns how long that URL rests: until its own share of
// the budget has paid for them, budgetPeriod at most. So a tenant that fills a
// gateway's budget is slowed, and its quiet neighbours are not.
func (s *Storage) Add(bytes int64, at time.Time) (rest time.Duration) {
	budget := s.Budget()
	if at.After(s.At) {
		s.Used -= int64(float64(budget) * float64(at.Sub(s.At)) / float64(budgetPeriod))
		s.At = at
	}
	// With the cap, a host that falls quiet is within its budget after one period.
	if s.Used = min(max(s.Used, 0)+bytes, 2*budget); s.Used <= budget {
		return 0
	}
	share := float64(budget) / float64(max(s.URLs, 1))
	return time.Duration(min(float64(bytes)/share, 1) * float64(budgetPeriod))
}

// Charged reports whether what a visit stores counts against its host's budget.
// A first visit or first list does not, so a large gateway can be read whole; nor does a mere failure,
// or a new copy of a robots.txt with the same rules, which takes the last copy's place.
func (o *Outcome) Charged(before State) bool {
	first := before.CheckedAt == nil || o.NewList && !before.HasList
	return !first && (o.NewRead || o.Verdicts.startsPeriod() ||
		slices.ContainsFunc(o.Documents, func(u DocumentUpdate) bool { return u.New != nil || u.Verdicts.startsPeriod() }))
}
