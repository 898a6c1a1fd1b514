package decide

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/mcpmonitor/mcp-monitor/internal/weburl"
)

var versionSegment = regexp.MustCompile(`^[vV]\d{1,3}$`)

// IsSessionID reports whether a path segment may be a session's id, and so
// differ on the next visit.
func IsSessionID(segment string) bool {
	return len(segment) >= 16 || (strings.ContainsAny(segment, "0123456789") && !versionSegment.MatchString(segment))
}

// WithoutSession returns a URL without its query, and with * for each segment
// that may be a session's id, so that it stands for all sessions.
func WithoutSession(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	segments := strings.Split(u.EscapedPath(), "/")
	for i, segment := range segments {
		if IsSessionID(segment) {
			segments[i] = "*"
		}
	}
	return weburl.Origin(u).String() + strings.Join(segments, "/")
}
