package mcpclient_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/mcpclient"
)

var errForbidden = errors.New("robots.txt forbids it")

// redirecting sends /hops/N to /hops/N-1, and serves h at /hops/0 and elsewhere.
func redirecting(status int, h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/hops/")); n > 0 {
			http.Redirect(w, r, fmt.Sprint("/hops/", n-1), status)
		} else {
			h.ServeHTTP(w, r)
		}
	})
}

func TestFiveRedirectsAreFollowedWithTheRequestIntact(t *testing.T) {
	for _, status := range []int{301, 302, 307, 308} {
		for _, server := range []handlers{streamableServer(), sseServer(endpointEvent, plainFrame)} {
			base := serve(t, redirecting(status, server))
			r, err := mcpclient.Read(t.Context(), newClient(t).Client, base+"/hops/5", mcpclient.Options{})
			wantTools(t, r, err, oddTools)
			_, err = mcpclient.Read(t.Context(), newClient(t).Client, base+"/hops/6", mcpclient.Options{})
			_ = wantError(t, err, mcpclient.ProtocolError, "more than 5 times")
		}
	}
}

func TestARedirectToAFinalSlashIsFollowedOnceAVisit(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	mux.Handle("/mcp/", streamableServer())
	c, r, err := read(t, mux, mcpclient.Options{Memo: "streamable 2025-11-25"})
	wantTools(t, r, err, oddTools)
	c.wantSent(t, "initialize initialize initialized tools/list DELETE")
}

func TestAFailureAfterARedirectSaysWhere(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/mcp", http.RedirectHandler("/home?token=secret", http.StatusSeeOther))
	mux.Handle("GET /home", handlers{"*": always(200, ordinaryPage)})
	_, _, err := read(t, mux, mcpclient.Options{})
	_ = wantError(t, err, mcpclient.ProtocolError, "/home.")
}

func TestATransportsRefusalOfAnyRequestEndsTheVisit(t *testing.T) {
	for name, server := range map[string]func() handlers{
		"streamable": streamableServer,
		"stateless":  func() handlers { return statelessServer("2026-07-28") },
		"sse":        func() handlers { return sseServer(endpointEvent, plainFrame) },
	} {
		whole := newClient(t)
		r, err := mcpclient.Read(t.Context(), whole.Client, serve(t, redirecting(307, server()))+"/hops/1", mcpclient.Options{})
		wantTools(t, r, err, oddTools)
		for i, request := range whole.sent() {
			t.Run(fmt.Sprint(name, "/", i, " ", request), func(t *testing.T) {
				c := newClient(t)
				c.refuse = func(*http.Request) error {
					if len(c.sent()) == i+1 {
						return errForbidden
					}
					return nil
				}
				r, err := mcpclient.Read(t.Context(), c.Client, serve(t, redirecting(307, server()))+"/hops/1", mcpclient.Options{})
				if request == "DELETE" {
					wantTools(t, r, err, oddTools)
				} else {
					wantWrapped(t, err, errForbidden)
				}
				if len(c.sent()) != i+1 {
					t.Errorf("requests went on: %v", c.sent())
				}
			})
		}
	}
}

func TestNoRequestCarriesCredentialsCookiesOrAReferer(t *testing.T) {
	type key struct{}
	withCookie := func(h http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Set-Cookie", "seen=1")
			h.ServeHTTP(w, r)
		})
	}
	withPassword := func(url string) string { return strings.Replace(url, "://", "://user:secret@", 1) }

	// The stream's message URL is on another origin.
	elsewhere := http.NewServeMux()
	sse := sseServer("event: endpoint\ndata: "+withPassword(serve(t, withCookie(elsewhere)))+"/m?session=1\n\n", plainFrame)
	elsewhere.Handle("/m", sse)

	for _, server := range []handlers{streamableServer(), {"GET": sse["GET"], "*": always(405, "")}} {
		front := serve(t, withCookie(http.RedirectHandler(withPassword(serve(t, withCookie(server))), http.StatusFound)))
		c := newClient(t)
		c.Jar, _ = cookiejar.New(nil)
		c.refuse = func(r *http.Request) error {
			if r.URL.User != nil || r.Header.Get("Authorization")+r.Header.Get("Cookie")+r.Header.Get("Referer") != "" || r.Context().Value(key{}) == nil {
				t.Errorf("%s %s has %v, and the caller's value is %v", r.Method, r.URL, r.Header, r.Context().Value(key{}))
			}
			return nil
		}
		r, err := mcpclient.Read(context.WithValue(t.Context(), key{}, true), c.Client, withPassword(front), mcpclient.Options{})
		wantTools(t, r, err, oddTools)
	}
}

func TestVisitsShareOneConnection(t *testing.T) {
	var dials atomic.Int32
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectStart: func(_, _ string) { dials.Add(1) }})
	url := serve(t, streamableServer().with(handlers{
		"server/discover":           always(404, ordinaryPage),
		"notifications/initialized": always(202, "Accepted"),
		"tools/list":                func(c *call) { c.stream(plainFrame(c, c.list()), ": bye\n\n") },
		"DELETE":                    always(405, "Method Not Allowed"),
	}))
	c := newClient(t)
	const visits = 20
	for range visits {
		r, err := mcpclient.Read(ctx, c.Client, url, mcpclient.Options{})
		wantTools(t, r, err, oddTools)
	}
	// A busy machine can make a drain time out now and then.
	if dials.Load() > visits/4 {
		t.Errorf("%d visits took %d connections", visits, dials.Load())
	}
}

func BenchmarkRepeatVisit(b *testing.B) {
	tool := `{"name":"t","description":"` + strings.Repeat("word ", 60) + `","inputSchema":{"type":"object","properties":{"city":{"type":"string"}}}}`
	list := `{"tools":[` + strings.Repeat(tool+",", 13) + tool + `]}`
	url := serve(b, streamableServer().with(handlers{"tools/list": func(c *call) { c.stream(plainFrame(c, c.answer(list))) }}))
	hc := &http.Client{Transport: newClient(b).next}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := mcpclient.Read(b.Context(), hc, url, mcpclient.Options{Memo: "streamable 2025-11-25"}); err != nil {
			b.Fatal(err)
		}
	}
}
