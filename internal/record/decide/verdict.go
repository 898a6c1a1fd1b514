package decide

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
)

// KeyedVerdict is a verdict with the key that all verdicts of one period share.
type KeyedVerdict struct {
	record.Verdict
	Key []byte
}

// VerdictPeriod is an open period, with the first copy of its robots.txt.
type VerdictPeriod struct {
	ID   int64
	Key  []byte
	File []byte
}

// VerdictUpdate lists the periods that are open after a visit. All others end.
type VerdictUpdate struct {
	Periods []PeriodUpdate
	// Deciding is the index of the verdict that ended the visit, else of the endpoint's own.
	Deciding int
	// Refuses is set if that verdict is now the refusal that stands.
	Refuses bool
}

func (u *VerdictUpdate) startsPeriod() bool {
	return u != nil && slices.ContainsFunc(u.Periods, func(p PeriodUpdate) bool { return p.ID == 0 })
}

// PeriodUpdate is one verdict of a visit, and the period that it belongs to.
type PeriodUpdate struct {
	KeyedVerdict
	// ID is that of the open period, or 0 if the verdict starts one.
	ID int64
	// Latest is the file's new latest copy; nil if the period is new or keeps the copy that it has.
	Latest *Splice
}

// VerdictSeen says that a period goes on.
type VerdictSeen struct {
	Key []byte
	// FetchedAt is nil if the period's latest copy of the file is not the one just fetched.
	FetchedAt *time.Time
	// URL and Message are the visit's. A hop's URL may differ from the period's first.
	URL     string
	Message bool
}

// Splice describes a later copy of a file: the first copy's Head bytes, then
// Middle, then its last Tail bytes. Middle is nil if the copies are equal.
type Splice struct {
	Head, Tail int
	Middle     []byte
}

// maxSplice bounds what is kept of a later copy of a file. Past it, as for an
// HTML page with a nonce at each end, the copy before it stays.
const maxSplice = 4 << 10

func splice(first, latest []byte) (s Splice) {
	shorter := min(len(first), len(latest))
	for s.Head < shorter && first[s.Head] == latest[s.Head] {
		s.Head++
	}
	for s.Head+s.Tail < shorter && first[len(first)-1-s.Tail] == latest[len(latest)-1-s.Tail] {
		s.Tail++
	}
	if !bytes.Equal(first, latest) {
		s.Middle = append([]byte{}, latest[s.Head:len(latest)-s.Tail]...)
	}
	return s
}

// keyVerdicts returns one verdict for each key.
func keyVerdicts(verdicts []record.Verdict) []KeyedVerdict {
	var out []KeyedVerdict
	for _, v := range verdicts {
		place := v.URL
		if v.Purpose != record.PurposeEndpoint && v.Purpose != record.PurposeSignIn {
			place = withoutSession(v.URL)
		}
		// A failing host's errors vary from one fetch to the next; their class does not.
		key := HashParts(string(v.Purpose), place, v.Agent, strconv.FormatBool(v.Allowed), v.Group, v.Rule,
			strconv.Itoa(v.Line), strconv.Itoa(v.File.Status/100), string(v.File.Fingerprint[:]))[:16]
		if v.File.StandIn != "" {
			key = HashParts(string(key), v.File.StandIn)[:16]
		}
		if !slices.ContainsFunc(out, func(other KeyedVerdict) bool { return bytes.Equal(other.Key, key) }) {
			out = append(out, KeyedVerdict{Verdict: v, Key: key})
		}
	}
	return out
}

func stampVerdicts(verdicts []KeyedVerdict) []byte {
	var parts [][]byte
	for _, v := range verdicts {
		parts = append(parts, v.Key, v.File.Hash[:])
	}
	return HashParts(parts...)
}

func (o *Outcome) seeAgain(verdicts []KeyedVerdict) {
	for _, v := range verdicts {
		o.SeenAgain = append(o.SeenAgain, VerdictSeen{Key: v.Key, FetchedAt: &v.File.FetchedAt, URL: v.URL, Message: v.Message})
	}
}

// matchVerdicts finds each verdict's period. It returns stamp too, or nil if a
// file just fetched is not kept, so that the next visit is compared again.
func (o *Outcome) matchVerdicts(open []VerdictPeriod, verdicts []KeyedVerdict, stamp []byte) (*VerdictUpdate, []byte) {
	update := &VerdictUpdate{Periods: make([]PeriodUpdate, len(verdicts))}
	for i, v := range verdicts {
		period := &update.Periods[i]
		period.KeyedVerdict = v
		at := slices.IndexFunc(open, func(p VerdictPeriod) bool { return bytes.Equal(p.Key, v.Key) })
		if at < 0 {
			continue
		}
		period.ID = open[at].ID
		if latest := splice(open[at].File, v.File.Body); len(latest.Middle) <= maxSplice {
			period.Latest = &latest
			o.seeAgain(verdicts[i : i+1])
		} else {
			o.SeenAgain, stamp = append(o.SeenAgain, VerdictSeen{Key: v.Key, URL: v.URL, Message: v.Message}), nil
		}
	}
	return update, stamp
}

// compareVerdicts decides on the verdicts behind the visit's outcome.
func (o *Outcome) compareVerdicts(known *Known, v *HashedVisit) {
	if known.sameVerdicts(v) {
		o.seeAgain(v.verdicts)
		return
	}
	o.Verdicts, o.State.VerdictStamp = o.matchVerdicts(known.Verdicts, v.verdicts, v.verdictStamp)
	if len(v.verdicts) > 0 {
		o.compareRefusal(known, v)
	}
}
