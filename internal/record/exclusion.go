package record

import (
	"net/url"
	"slices"
	"strings"
)

// Exclusion is one thing that whoever runs the monitor chose not to read.
type Exclusion struct {
	// Pattern is an element of a Selector, a host, or the start of a URL.
	Pattern string `json:"pattern"`
	// Reason is published. It may be empty.
	Reason string `json:"reason"`
}

// ExclusionDetail is the detail of an endpoint that met an exclusion. what is "it", or names another URL that it needs.
func ExclusionDetail(what, reason string) string {
	if reason == "" {
		return excludedPrefix + what + ", and gave no reason."
	}
	return excludedPrefix + what + ", and gave this reason: " + strings.TrimSuffix(reason, ".") + "."
}

const excludedPrefix = "Whoever runs this monitor excluded "

// NeverExcluded lists the statuses that an exclusion does not replace.
var NeverExcluded = []Status{StatusDelisted, StatusInvalidURL, StatusTemplatedURL}

// ApplyExclusions gives e the status that follows from the exclusions in force, which
// no visit may have recorded yet. After a lifted exclusion it is pending.
func (e *Endpoint) ApplyExclusions(list *ExclusionList) {
	if slices.Contains(NeverExcluded, e.Status) || list.empty() && e.Status != StatusExcluded {
		return
	}
	u, err := url.Parse(e.Target)
	if err != nil {
		return
	}
	switch reason, excluded := list.Covers(u); {
	case excluded:
		e.Status, e.Detail = StatusExcluded, ExclusionDetail("it", reason)
	case e.Status == StatusExcluded && (list.empty() || strings.HasPrefix(e.Detail, excludedPrefix+"it,")):
		e.Status, e.Detail = StatusPending, "Its exclusion was lifted, and it has not been visited since."
	}
}
