package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/store"
)

const (
	// whyLongestQuery holds the longest URL that is dialled.
	whyLongestQuery = 8 << 10
	whyPageSize     = 50
	// whyShortList is the most endpoints of which the first is explained on their list's page.
	whyShortList    = 10
	whySimilarNames = 8
)

var whyView = newView[whyPage]("why")

// whyPage answers a query. It holds a list of endpoints, the case of one, both or neither.
type whyPage struct {
	Query, Answer string
	// Tone is the class of the answer's notice.
	Tone string
	// Note qualifies how the query was understood.
	Note string

	List           []whyRow
	Total          int
	Previous, Next string

	Case *whyCase

	Unknown bool
	Near    []string
}

// whyRow is an endpoint in a list.
type whyRow struct {
	store.Endpoint
	Link string
}

// whyLink returns the address of an endpoint's explanation.
func whyLink(endpoint int64) string { return "/why?endpoint=" + strconv.FormatInt(endpoint, 10) }

// recordID reads a parameter that holds the number of a row.
func recordID(r *http.Request, name string) (int64, error) {
	id, err := strconv.ParseInt(r.FormValue(name), 10, 64)
	if err != nil {
		return 0, badRequest("The parameter %q must be a number.", name)
	}
	return id, nil
}

func (s *site) why(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	page := whyPage{Query: strings.TrimSpace(query.Get("q"))}
	switch {
	case len(page.Query) > whyLongestQuery:
		return badRequest("The query is longer than 8 KiB; give a server's name, a host or a URL.")
	case query.Has("endpoint"):
		id, err := recordID(r, "endpoint")
		if err != nil {
			return err
		}
		if page.Case, err = s.whyCase(w, r, id); err != nil {
			return err
		}
		page.Query, page.Answer, page.Tone = page.Case.URL, page.Case.Answer, page.Case.Tone()
	case page.Query == "":
		return s.whyAbout(w, r)
	default:
		if err := s.whyLookUp(w, r, &page); err != nil {
			return err
		}
	}
	w.Header().Set("Cache-Control", "no-cache")
	return whyView.render(s, w, r, pageMeta{Title: "Why? " + plain.Clip(page.Query, 80)}, page)
}

func (s *site) whyLookUp(w http.ResponseWriter, r *http.Request, page *whyPage) error {
	from, _ := strconv.ParseUint(r.URL.Query().Get("from"), 10, 24) // anything else is the first page
	offset := int(from)
	found, err := s.Store.LookUp(r.Context(), page.Query, offset, whyPageSize)
	if err != nil {
		return err
	}
	switch page.Total = found.Total(); {
	case found.By == "":
		return s.whyUnknown(r.Context(), page)
	case page.Total == 0:
		page.Answer = found.Subject + " is in our record of the registry, but with no remote endpoint, so there is nothing to read."
		page.Note = "We read only the URLs under “remotes” in a registry entry, and never run a package."
		return nil
	case offset >= page.Total:
		return notFound("The list of endpoints is not that long.")
	case found.UnlistedPath:
		page.Note = "That exact URL is not in the registry, and we request only listed ones. This is what is listed on " + found.Subject + "."
	}
	if page.Total <= whyShortList {
		if page.Case, err = s.whyCase(w, r, found.Endpoints[0].ID); err != nil {
			return err
		}
		page.Answer, page.Tone = page.Case.Answer, page.Case.Tone()
	}
	if page.Total == 1 {
		return nil
	}
	page.Answer, page.Tone = whySummary(found)
	for _, e := range found.Endpoints {
		page.List = append(page.List, whyRow{Endpoint: e, Link: whyLink(e.ID)})
	}
	link := func(from int) string {
		return "/why?" + url.Values{"q": {page.Query}, "from": {strconv.Itoa(from)}}.Encode()
	}
	if offset > 0 {
		page.Previous = link(max(0, offset-whyPageSize))
	}
	if offset+whyPageSize < page.Total {
		page.Next = link(offset + whyPageSize)
	}
	return nil
}

// whySummary answers for several endpoints at once.
func whySummary(found store.Lookup) (answer, tone string) {
	var parts []string
	for _, status := range store.Statuses() {
		switch n := found.Statuses[status]; {
		case n == 0:
		case status == store.StatusOK:
			parts = append(parts, plain.Number(n)+" read")
		case status == store.StatusDelisted:
			parts = append(parts, plain.Number(n)+" no longer listed")
		default:
			parts = append(parts, fmt.Sprintf("%s not read (%s)", plain.Number(n), statusAdvice[status].Short))
		}
	}
	if read := found.Statuses[store.StatusOK]; read > 0 && read+found.Statuses[store.StatusDelisted] == found.Total() {
		tone = "good"
	}
	return fmt.Sprintf("%s has %s: %s.", found.Subject, plain.Count(found.Total(), "endpoint"), strings.Join(parts, ", ")), tone
}

func (s *site) whyUnknown(ctx context.Context, page *whyPage) error {
	at, err := s.Store.RegistryKnownAt(ctx)
	if err != nil {
		return err
	}
	subject := plain.Clip(page.Query, 200)
	page.Unknown, page.Answer = true, fmt.Sprintf("“%s” is not in the registry as of %s.", subject, minuteUTC(at))
	if at.IsZero() {
		page.Answer = fmt.Sprintf("“%s” is not in our record, but we have not yet read the whole registry.", subject)
	}
	page.Near, err = s.Store.NearMatches(ctx, page.Query, whySimilarNames)
	return err
}

func minuteUTC(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
