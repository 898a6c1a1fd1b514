package web

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"net/http"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/store"
)

const (
	badgeDay = 24 * time.Hour
	// badgeStale is how long a read vouches for a server.
	badgeStale = 2 * badgeDay
	// badgeNews is how long a change is shown as one.
	badgeNews = 7 * badgeDay
)

// Each colour has a contrast of at least 4.5 with white.
const (
	badgeGreen = "#1a7f37"
	badgeBlue  = "#0b5cad"
	badgeAmber = "#9a6700"
	badgeGrey  = "#6a737d"
)

// shield is what a badge says.
type shield struct{ text, colour string }

func (s *site) badge(w http.ResponseWriter, r *http.Request) error {
	name, isSVG := strings.CutSuffix(r.PathValue("file"), ".svg")
	if !isSVG {
		return notFound("A badge's address is /badge/, the server's name and .svg.")
	}
	status, face := http.StatusOK, shield{"not in the registry", badgeGrey}
	switch server, err := s.Store.Server(r.Context(), name); {
	case errors.Is(err, store.ErrNotFound):
		status = http.StatusNotFound
	case err != nil:
		return err
	default:
		calm, err := s.Store.Calm(r.Context(), server.ID, badgeStale)
		if err != nil {
			return err
		}
		face = shieldFor(server, calm, s.Now())
	}
	label := "MCP tools"
	if s.Simulated {
		label += " (simulated)"
	}
	w.Header().Set("Content-Type", "image/svg+xml; charset=utf-8")
	w.Header().Set("Cache-Control", "public, max-age=300")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, face.svg(label)) // a reader who left is no fault of ours
	return nil
}

// shieldFor says "unchanged" only of the days through which every listed
// endpoint was seen to be so: up to the oldest of their last reads, not up to now.
func shieldFor(server store.Server, calm store.Calm, now time.Time) shield {
	var (
		listed, unread int
		why            string
		readAt         = now
	)
	for _, e := range server.Endpoints {
		switch {
		case e.Status == store.StatusDelisted:
			continue
		case e.Status != store.StatusOK:
			unread, why = unread+1, cmp.Or(why, statusAdvice[e.Status].Short)
		case e.LastReadAt == nil:
			unread, why = unread+1, cmp.Or(why, "retracted")
		case e.LastReadAt.Before(readAt):
			readAt = *e.LastReadAt
		}
		listed++
	}
	switch {
	case !server.Listed:
		return shield{"not read: delisted", badgeGrey}
	case listed == 0:
		return shield{"no remote endpoint", badgeGrey}
	case unread == listed:
		return shield{"not read: " + why, badgeAmber}
	case calm.ChangedAt != nil && now.Sub(*calm.ChangedAt) < badgeNews:
		return shield{"changed " + badgeAgo(now.Sub(*calm.ChangedAt)), badgeBlue}
	case unread > 0:
		return shield{fmt.Sprintf("%d of %d not read: %s", unread, listed, why), badgeAmber}
	case now.Sub(readAt) > badgeStale || calm.WatchedSince == nil:
		return shield{"last read " + badgeAgo(now.Sub(readAt)), badgeGrey}
	}
	since := *calm.WatchedSince
	if calm.ChangedAt != nil && calm.ChangedAt.After(since) {
		since = *calm.ChangedAt
	}
	return shield{"unchanged " + plain.Count(int(max(0, readAt.Sub(since))/badgeDay), "day"), badgeGreen}
}

func badgeAgo(age time.Duration) string {
	if age < badgeDay {
		return "in the last day"
	}
	return plain.Count(int(age/badgeDay), "day") + " ago"
}

// svg draws the badge. textLength fits each text to its box in whatever font there is.
func (s shield) svg(label string) string {
	const padding = 7
	width := func(text string) (n int) {
		for _, r := range text {
			switch {
			case strings.ContainsRune(" .:()ijlft", r):
				n += 4
			case strings.ContainsRune("mwMW", r):
				n += 10
			default:
				n += 7
			}
		}
		return n
	}
	left, right := width(label)+2*padding, width(s.text)+2*padding
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img" aria-label="%[2]s: %[3]s">`+
		`<title>%[2]s: %[3]s</title><clipPath id="round"><rect width="%[1]d" height="20" rx="3"/></clipPath>`+
		`<g clip-path="url(#round)"><rect width="%[1]d" height="20" fill="#444"/><rect x="%[4]d" width="%[5]d" height="20" fill="%[6]s"/></g>`+
		`<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">`+
		`<text x="%[7]d" y="14" textLength="%[8]d">%[2]s</text><text x="%[9]d" y="14" textLength="%[10]d">%[3]s</text></g></svg>`,
		left+right, html.EscapeString(label), html.EscapeString(s.text), left, right, s.colour, padding, width(label), left+padding, width(s.text))
}
