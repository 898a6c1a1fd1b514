package when

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// longest keeps a sum of delays from overflowing. Callers have lower caps of their own.
const longest = 365 * 24 * time.Hour

// RetryAfter returns the pause that an answer's Retry-After asks for, in seconds or
// as a date. It is zero if the header is missing, unreadable or in the past.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	value := strings.TrimSpace(header.Get("Retry-After"))
	if value == "" { // as in nearly every answer
		return 0
	}
	// ParseFloat gives infinity, with an error, for a number too large to hold.
	if seconds, _ := strconv.ParseFloat(value, 64); seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// If the server's clock is behind ours, it means a longer pause than ours shows.
	if theirs, err := http.ParseTime(header.Get("Date")); err == nil && now.Sub(theirs) > time.Second {
		now = theirs
	}
	return min(max(until.Sub(now), 0), longest)
}

// Sleep waits for d or the end of ctx, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err() == nil
}
