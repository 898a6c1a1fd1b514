package record

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/text/weburl"
)

// ExclusionList says which URLs are excluded. It treats http and https alike. The
// zero ExclusionList excludes nothing.
type ExclusionList struct {
	prefixes map[string][]exclusionRule // by host
	hosts    []exclusionRule            // patterns with a *
	listed   map[string]string          // the reason, by listedKey
}

type exclusionRule struct{ pattern, reason string }

// NewExclusionList returns the ExclusionList of the hosts and URL prefixes among lines. The caller
// looks up those that are selectors, and calls AddListed.
func NewExclusionList(lines []Exclusion) *ExclusionList {
	l := &ExclusionList{prefixes: map[string][]exclusionRule{}, listed: map[string]string{}}
	for _, line := range lines {
		switch host, prefix, ok := parseURLPattern(line.Pattern); {
		case !ok:
		case !strings.Contains(host, "*"):
			l.prefixes[host] = append(l.prefixes[host], exclusionRule{prefix, line.Reason})
		case prefix == "":
			l.hosts = append(l.hosts, exclusionRule{host, line.Reason})
		}
	}
	return l
}

// IsSelector reports whether a pattern may name servers. Nothing tells a name
// from a URL with no scheme, so such a pattern counts as both.
func IsSelector(pattern string) bool { return !isURL(pattern) && strings.ContainsAny(pattern, "/*") }

// URLUse says that a server lists a URL or once did, or else that a visit to it needed the URL.
type URLUse struct {
	Server, URL string
	Listed      bool
	// Since is as Endpoint.ListedAt. SeenAt, our first sight, breaks a tie.
	Since, SeenAt time.Time
}

func (a URLUse) compare(b URLUse) int {
	return cmp.Or(a.Since.Compare(b.Since), a.SeenAt.Compare(b.SeenAt))
}

// SparedURL is a URL that a selector does not cover, because FirstServer used it before Server did.
type SparedURL struct {
	Server, FirstServer string
	// Line is the URL prefix that would cover it.
	Line string
}

// AddListed excludes the URLs that selected servers listed first, whoever else lists
// them or leads to them. reasons holds those servers by name, and uses must hold all
// that is known of their URLs. If a later listing counted too, an excluded spammer
// could silence any server by listing its URL, or its robots.txt.
func (l *ExclusionList) AddListed(reasons map[string]string, uses []URLUse) (spared []SparedURL) {
	slices.SortStableFunc(uses, URLUse.compare)
	firstOther := map[string]URLUse{}
	for _, use := range uses {
		u, err := url.Parse(use.URL)
		if err != nil || u.Host == "" || strings.TrimRight(weburl.Normalize(u).Path, "/") == "/robots.txt" {
			continue
		}
		key := listedKey(u)
		reason, selected := reasons[use.Server]
		other, shared := firstOther[key]
		if !selected && !shared {
			firstOther[key] = use
		}
		if !selected || !use.Listed {
			continue
		}
		switch _, covered := l.Covers(u); {
		case covered:
		case shared && other.compare(use) < 0:
			line, _, _ := strings.Cut(weburl.Normalize(u).String(), "*")
			spared = append(spared, SparedURL{Server: use.Server, FirstServer: other.Server, Line: line})
		default:
			l.listed[key] = reason
		}
	}
	return spared
}

// Covers reports whether u is excluded, and why.
func (l *ExclusionList) Covers(u *url.URL) (reason string, excluded bool) {
	if l.empty() {
		return "", false
	}
	if reason, ok := l.listed[listedKey(u)]; ok {
		return reason, true
	}
	host, rest := splitURL(u)
	for _, r := range l.prefixes[host] {
		if strings.HasPrefix(rest, r.pattern) {
			return r.reason, true
		}
	}
	for _, r := range l.hosts {
		if matched, _ := path.Match(r.pattern, host); matched { // hostName lets no bad pattern in
			return r.reason, true
		}
	}
	return "", false
}

func (l *ExclusionList) empty() bool { return len(l.prefixes)+len(l.hosts)+len(l.listed) == 0 }

func isURL(pattern string) bool { return strings.Contains(pattern, "://") }

var hostName = regexp.MustCompile(`^[a-z0-9_*-]+(\.[a-z0-9_*-]+)*$`)

// parseURLPattern returns the host of a pattern, and a prefix of the rest as
// splitURL returns it. The prefix is empty for a bare host, which covers every port.
func parseURLPattern(pattern string) (host, prefix string, ok bool) {
	bare := !strings.Contains(pattern, "/")
	if !strings.Contains(pattern, ":/") {
		pattern = "https://" + pattern
	}
	u, err := url.Parse(pattern)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", "", false
	}
	if host, prefix = splitURL(u); bare && prefix == "/" {
		prefix = ""
	}
	return host, prefix, hostName.MatchString(host) || net.ParseIP(host) != nil
}

// splitURL returns a URL's host name, and its port, path and query, each spelt in one way.
func splitURL(u *url.URL) (host, rest string) {
	u = weburl.Normalize(u)
	return strings.TrimSuffix(u.Hostname(), "."), u.Port() + u.RequestURI()
}

// listedKey ignores a final slash, as servers mostly redirect from one form to the other.
func listedKey(u *url.URL) string {
	host, rest := splitURL(u)
	place, query, _ := strings.Cut(rest, "?")
	return host + " " + strings.TrimRight(place, "/") + "?" + query
}
