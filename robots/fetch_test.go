package robots_test

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"

	"github.com/mcpmonitor/mcp-monitor/robots"
)

const closed = star + "Disallow: /\n"

func serve(t *testing.T, handler http.HandlerFunc) *url.URL {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	u, err := url.Parse(server.URL + "/api/mcp?key=1")
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// bare leaves compression to Fetch, and uses no proxy.
func bare() *http.Client {
	return &http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
}

func TestTheStatusDecidesWhetherThereAreRules(t *testing.T) {
	for status, want := range map[int]string{200: "rules", 203: "rules", 401: "none", 403: "none", 404: "none", 429: "unreachable", 500: "unreachable", 503: "unreachable"} {
		u := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.RequestURI != "/robots.txt" {
				t.Errorf("asked for %s", r.RequestURI)
			}
			w.Header().Set("Content-Type", "text/html")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, closed)
		})
		r, err := robots.Fetch(t.Context(), bare(), u)
		if err != nil {
			t.Fatal(err)
		}
		if r.Status != status || r.Unreachable() != (want == "unreachable") || r.File().HasRules() != (want == "rules") || (r.Body != nil) != (want == "rules") {
			t.Errorf("%d: got %+v", status, r)
		}
	}
}

func TestFollowsFiveRedirectsAndTellsThemNothing(t *testing.T) {
	for hops, found := range map[int]bool{5: true, 6: false} {
		handler := func(next func() string) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				if leak := r.Referer() + r.Header.Get("Authorization") + r.Header.Get("Cookie"); leak != "" {
					t.Errorf("sent %q", leak)
				}
				w.Header().Set("Set-Cookie", "a=b")
				if n, _ := strconv.Atoi(r.URL.RawQuery); n < hops {
					http.Redirect(w, r, fmt.Sprintf("%s/moved?%d", next(), n+1), http.StatusFound)
					return
				}
				_, _ = io.WriteString(w, closed)
			}
		}
		other := serve(t, handler(func() string { return "" }))
		u := serve(t, handler(func() string { return "http://name:secret@" + other.Host }))
		u.User = url.User("name")
		client := bare()
		client.Jar, _ = cookiejar.New(nil)
		r, err := robots.Fetch(t.Context(), client, u)
		if err != nil || r.Unreachable() || r.File().HasRules() != found || r.URL != "http://"+other.Host+"/moved?5" {
			t.Errorf("%d hops: got %+v, %v", hops, r, err)
		}
	}
}

func TestAFileThatDidNotArriveWholeIsAnError(t *testing.T) {
	for name, c := range map[string]struct {
		status        int
		header, value string
	}{
		"cut off":               {200, "Content-Length", "999"},
		"a range":               {206, "Content-Range", "bytes 0-13/999"},
		"damaged":               {200, "Content-Encoding", "gzip"},
		"an unknown coding":     {200, "Content-Encoding", "zstd"},
		"a redirect to nowhere": {302, "Location", ""},
	} {
		u := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(c.header, c.value)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, star)
		})
		if r, err := robots.Fetch(t.Context(), bare(), u); err == nil {
			t.Errorf("%s: got %+v", name, r)
		}
	}
}

func TestTheClientsErrorIsWrapped(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	u := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, star)
		_ = http.NewResponseController(w).Flush()
		cancel()
		<-r.Context().Done()
	})
	if r, err := robots.Fetch(ctx, bare(), u); !errors.Is(err, context.Canceled) {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestAnEndlessFileIsReadToTheLimitHoweverItIsCompressed(t *testing.T) {
	for coding, wrap := range map[string]func(io.Writer) io.Writer{
		"identity": func(w io.Writer) io.Writer { return w },
		"gzip":     func(w io.Writer) io.Writer { return gzip.NewWriter(w) },
		"br":       func(w io.Writer) io.Writer { return brotli.NewWriterLevel(w, 0) },
	} {
		u := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", coding)
			for out := wrap(w); ; {
				if _, err := io.WriteString(out, strings.Repeat(closed, 1000)); err != nil {
					return
				}
			}
		})
		r, err := robots.Fetch(t.Context(), bare(), u)
		if err != nil || len(r.Body) != robots.MaxSize+1 || r.File().Decide("a", u).Allowed {
			t.Errorf("%s: %v", coding, err)
		}
	}
}
