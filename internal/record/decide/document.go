package decide

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
)

// DocumentState says how an endpoint's last reading of one kind of document went.
// It is stored as JSON, and SQL reads its members by these names.
type DocumentState struct {
	// LookedAt is the last reading, and KnownAt the last that found a document, or that there is none.
	LookedAt time.Time `json:"looked_at"`
	KnownAt  time.Time `json:"known_at,omitzero"`
	// Present is set if a document is in force, and URL is that document's.
	Present bool   `json:"present,omitzero"`
	URL     string `json:"url,omitzero"`
	// Stamp is the hash of all that the reading at KnownAt saw. Without it, the next is compared in full.
	Stamp []byte `json:"stamp,omitzero"`
}

// DocumentUpdate is what a visit changes in the record of one kind of document.
type DocumentUpdate struct {
	Kind record.Kind
	// New, unless it is nil, ends the period in force. It starts another, unless it is zero.
	New *record.Document
	// Verdicts replace the kind's open periods, unless they are nil.
	Verdicts *VerdictUpdate
}

// hashedReading is a reading with a known result, ready to be compared.
type hashedReading struct {
	record.Document
	verdicts []KeyedVerdict
	stamp    []byte
}

func hashReading(r record.Reading) *hashedReading {
	h := &hashedReading{Document: r.Document, verdicts: keyVerdicts(r.Verdicts)}
	h.stamp = HashParts([]byte(r.URL), r.Raw, stampVerdicts(h.verdicts), fmt.Append(nil, record.OrZero(r.Tools)))[:16]
	if h.URL = plain.Storable(r.URL); record.OrZero(r.Tools) < 0 || record.OrZero(r.Tools) > math.MaxInt32 {
		h.Tools = nil
	}
	return h
}

// SameDocuments is like SameRead, for the documents. One that the visit did not learn of shows no difference.
func (s *State) SameDocuments(v *HashedVisit) bool {
	for kind, reading := range v.readings {
		if !bytes.Equal(s.Documents[kind].Stamp, reading.stamp) {
			return false
		}
	}
	return true
}

// compareDocuments decides on each document that the visit looked for.
func (o *Outcome) compareDocuments(known *Known, v *HashedVisit) {
	o.State.Documents = map[record.Kind]DocumentState{}
	maps.Copy(o.State.Documents, known.Documents)
	for _, kind := range DocumentKinds {
		if _, looked := v.Documents[kind.Kind]; !looked {
			continue
		}
		state := known.Documents[kind.Kind]
		state.LookedAt = v.At
		if reading := kind.completed(known, v); reading != nil {
			if bytes.Equal(state.Stamp, reading.stamp) {
				o.seeAgain(reading.verdicts)
			} else {
				state.Stamp = o.compareDocument(kind, known, v, reading)
			}
			state.KnownAt, state.Present, state.URL = v.At, reading.Raw != nil, reading.URL
		}
		o.State.Documents[kind.Kind] = state
	}
}

// completed returns the visit's reading of a kind, with what it lacks taken from the
// document in force. It is nil if the reading failed and shows no difference.
func (k DocumentKind) completed(known *Known, v *HashedVisit) *hashedReading {
	reading, old := v.readings[k.Kind], known.InForce[k.Kind]
	if reading == nil || k.complete == nil || old.Raw == nil {
		return reading
	}
	whole := *reading // the visit's own is shared by all names that list the URL
	whole.Raw = k.complete(old.Raw, reading.Raw)
	if whole.Hash = ContentHash(whole.Raw); !v.Documents[k.Kind].Known && bytes.Equal(whole.Hash, old.Hash) {
		return nil
	}
	return &whole
}

// compareDocument decides on a reading whose stamp is new, and returns the stamp to keep.
// A first reading of a kind is no change, unless it is a card with a finding; any later
// difference in content is, also across a move of the server's URL.
func (o *Outcome) compareDocument(kind DocumentKind, known *Known, v *HashedVisit, now *hashedReading) (stamp []byte) {
	old, update := known.InForce[kind.Kind], DocumentUpdate{Kind: kind.Kind}
	if stamp = now.stamp; kind.Fetched {
		update.Verdicts, stamp = o.matchVerdicts(known.Verdicts, now.verdicts, stamp)
	}
	if now.Hash == nil { // once for all the names that list the URL
		now.Hash = ContentHash(now.Raw)
	}
	sameContent := bytes.Equal(old.Hash, now.Hash)
	if !sameContent || old.Delisted || old.URL != now.URL || record.OrZero(old.Tools) != record.OrZero(now.Tools) {
		update.New = &now.Document
	}
	if update.New != nil || update.Verdicts != nil {
		o.Documents = append(o.Documents, update)
	}
	previous := known.Documents[kind.Kind].KnownAt
	if former, moved := known.Former[kind.Kind]; moved && !kind.staysBehind && former.LastSeen.After(previous) {
		old, previous, sameContent = former, former.LastSeen, bytes.Equal(former.Hash, now.Hash)
	}
	if sameContent || kind.compare == nil || previous.IsZero() && (!kind.Fetched || kind.findings == nil) {
		return stamp
	}
	c := known.newChange(kind.Kind, v.At, record.Nullable(previous))
	c.lists = known.listsAround(v)
	v.compareOnce(c, comparison{c.Kind, fmt.Sprintf("%t %x %s", previous.IsZero(), old.Hash, old.URL)}, func() {
		c.Before, c.After, c.Identity = HashText(ContentHash(old.Raw)), HashText(now.Hash), HashParts(old.Hash, now.Hash)
		if kind.compare(c, old, now.Document); previous.IsZero() {
			c.Summary = "first read of its " + kind.Noun + ", at " + now.URL
		}
	})
	// A comparison that says nothing found no difference that counts.
	if !previous.IsZero() && c.Summary != "" || slices.ContainsFunc(c.Flags, isTextFlag) {
		o.Changes = append(o.Changes, c)
	}
	return stamp
}
