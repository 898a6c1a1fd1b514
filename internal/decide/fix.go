package decide

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcpmonitor/mcp-monitor/internal/weburl"
	"github.com/mcpmonitor/mcp-monitor/robots"
)

// FixTargets returns the URLs that a fix must open in the robots.txt that
// refused one: all on its origin that a read is known to need. hops are the
// redirects and message URLs that the endpoint has led to.
func FixTargets(endpoint, refused *url.URL, hops []*url.URL) (targets []robots.Target) {
	if weburl.SameOrigin(endpoint, refused) {
		targets = append(targets, robots.Target{URL: endpoint})
	}
	for _, hop := range hops {
		if weburl.SameOrigin(hop, refused) {
			targets = append(targets, HopTarget(endpoint, hop))
		}
	}
	return targets
}

// NamesSession reports whether a URL that an endpoint led to will differ on the
// next visit, as the message URL of an event stream does.
func NamesSession(endpoint, hop *url.URL) bool { return HopTarget(endpoint, hop).AnyQuery }

// HopTarget says what to allow for a URL that an endpoint led to. A query or a
// session's id that the endpoint's own URL lacks is left open. Only one segment
// can be, so of several that may be the id, the longest is taken.
func HopTarget(endpoint, hop *url.URL) robots.Target {
	target := robots.Target{URL: hop, AnyQuery: hop.RawQuery != "" && hop.RawQuery != endpoint.RawQuery}
	own, longest := strings.Split(endpoint.EscapedPath(), "/"), 0
	for i, segment := range strings.Split(hop.EscapedPath(), "/") {
		// Never the first segment: a wildcard there would open most of the site.
		if i > 1 && len(segment) >= longest && IsSessionID(segment) && !slices.Contains(own, segment) {
			target.AnyQuery, target.AnySegment, longest = true, i, len(segment)
		}
	}
	return target
}
