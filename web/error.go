package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpmonitor/mcp-monitor/store"
)

// problem is an error that is the visitor's to know of.
type problem struct {
	Status  int
	Message string
}

func (p *problem) Error() string { return p.Message }

func notFound(message string) error { return &problem{Status: http.StatusNotFound, Message: message} }

func badRequest(format string, args ...any) error {
	return &problem{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}

var errorView = newView[*problem]("error")

func noSuchPage(http.ResponseWriter, *http.Request) error {
	return notFound("There is no page at this address.")
}

// handler answers an error from serve with an error page, or in JSON if that was asked for.
func (s *site) handler(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := serve(w, r)
		if err == nil {
			return
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			err = &problem{Status: http.StatusRequestEntityTooLarge, Message: "The request is larger than 4 MiB."}
		} else if errors.Is(err, store.ErrNotFound) {
			err = notFound("The record holds nothing at this address.")
		}
		s.writeProblem(w, r, s.asProblem(r.Context(), r.Pattern, err))
	})
}

func (s *site) writeProblem(w http.ResponseWriter, r *http.Request, p *problem) {
	if r.URL.Query().Get("format") == "json" || strings.HasSuffix(r.Pattern, ".json") && p.Status == http.StatusServiceUnavailable {
		writeAPIProblem(w, p.Status, p.Message)
	} else if err := errorView.render(s, w, r, pageMeta{Title: http.StatusText(p.Status), Status: p.Status}, p); err != nil {
		http.Error(w, p.Message, p.Status)
	}
}

// asProblem returns what a visitor is told of an error: a problem's own words, and
// nothing of any other error, which it logs.
func (s *site) asProblem(ctx context.Context, route string, err error) *problem {
	if p, ok := errors.AsType[*problem](errors.Join(err, context.Cause(ctx))); ok {
		return p
	}
	if ctx.Err() == nil {
		s.Log.Error("could not answer a request", "route", route, "error", err)
	}
	return &problem{Status: http.StatusInternalServerError, Message: "Something went wrong on our side. Please try again in a moment."}
}
