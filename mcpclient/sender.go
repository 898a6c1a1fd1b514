package mcpclient

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/text/payload"
	"github.com/mcpmonitor/mcp-monitor/internal/text/weburl"
)

const (
	// Reading a body to its end lets its connection be used again. That is
	// worth this much and no more, as some streams never end.
	drainBytes = 32 << 10
	drainTime  = 100 * time.Millisecond

	// This much of a refusal is read, to see what it says.
	excerptBytes = 32 << 10
	excerptTime  = time.Second
)

// parseTarget parses a URL that may be requested, less its credentials.
func parseTarget(raw string) (*url.URL, error) {
	u, err := weburl.Parse(raw)
	if err != nil || !requestable(u) {
		return nil, errors.New("not an http or https URL")
	}
	return u, nil
}

func requestable(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// displayURL writes a URL for a sentence, without the query, which may hold a token.
func displayURL(u *url.URL) string {
	return printable(u.Scheme+"://"+u.Host+u.EscapedPath(), 200)
}

func withClientTimeout(ctx context.Context, hc *http.Client) (context.Context, context.CancelFunc) {
	if hc != nil && hc.Timeout > 0 {
		return context.WithTimeout(ctx, hc.Timeout)
	}
	return ctx, func() {}
}

// A sender sends requests through a transport and follows their redirects.
// http.Client would turn a POST into a GET at a 301, and add a Referer.
type sender struct {
	transport http.RoundTripper
	// from and to are the last redirect that can be skipped from now on.
	from, to *url.URL
	// stopAtSignIn makes a redirect to a login page a failure. The page gets no request.
	stopAtSignIn bool
}

func newSender(hc *http.Client) *sender {
	if hc == nil || hc.Transport == nil {
		return &sender{transport: http.DefaultTransport}
	}
	return &sender{transport: hc.Transport}
}

// A reply is a response that is no redirect. It must be finished or aborted.
type reply struct {
	*http.Response
	url        *url.URL // that answered
	redirected bool
	cancel     context.CancelFunc
}

// send makes one request. The reply's body is decompressed.
func (s *sender) send(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*reply, error) {
	at, stable := target, true
	if s.from != nil && *s.from == *target {
		at = s.to
	}
	for hops := 0; ; hops++ {
		r, err := s.hop(ctx, method, at, header, body)
		if err != nil {
			return nil, err
		}
		location := r.Header.Get("Location")
		if !slices.Contains(redirectStatuses, r.StatusCode) || location == "" {
			if r.redirected = at != target; r.redirected && stable {
				s.from, s.to = target, at
			}
			return r.decoded()
		}
		r.finish()
		next, err := weburl.Resolve(at, location)
		if err != nil || !requestable(next) {
			f := protocolFailure("The server redirects to something that is not an http or https URL%s.", parenthesized(location))
			f.status = r.StatusCode
			return nil, f
		}
		if f := signInRedirect(r, next); f != nil && s.stopAtSignIn {
			return nil, f
		}
		if hops == maxRedirects {
			f := protocolFailure("The server redirects more than %d times, lastly to %s; list the final URL, or break the loop.", maxRedirects, displayURL(next))
			f.status, f.final = r.StatusCode, true
			return nil, f
		}
		stable = stable && isStableRedirect(r.StatusCode, at, next)
		if at = next; r.StatusCode == http.StatusSeeOther && method == http.MethodPost {
			method, body, stable = http.MethodGet, nil, false
		}
	}
}

var redirectStatuses = []int{
	http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

// isStableRedirect reports whether a redirect will hold for the rest of a read: it
// is permanent, or only mends the scheme or a final slash.
func isStableRedirect(status int, from, to *url.URL) bool {
	return status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect ||
		from.Host == to.Host && from.RawQuery == to.RawQuery && strings.TrimSuffix(from.Path, "/") == strings.TrimSuffix(to.Path, "/")
}

func (s *sender) hop(ctx context.Context, method string, at *url.URL, header http.Header, body []byte) (*reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	req, err := http.NewRequestWithContext(ctx, method, at.String(), bytes.NewReader(body))
	if err != nil {
		cancel()
		return nil, protocolFailure("The server sent us to a URL that cannot be requested (%s).", displayURL(at))
	}
	req.Header = header.Clone()
	if len(body) == 0 {
		req.Header.Del("Content-Type")
	}
	resp, err := s.transport.RoundTrip(req) //nolint:bodyclose // the reply's owner closes it
	if err != nil {
		cancel()
		return nil, fmt.Errorf("%s %s: %w", method, displayURL(at), err)
	}
	if resp.Body == nil {
		resp.Body = http.NoBody
	}
	return &reply{Response: resp, url: at, cancel: cancel}, nil
}

// decoded undoes the body's Content-Encoding. An unknown encoding is no error in a
// refusal, whose status is enough.
func (r *reply) decoded() (*reply, error) {
	if err := payload.Decompress(r.Response); err != nil && r.ok() {
		r.abort()
		f := protocolFailure("The server's answer has a Content-Encoding that we cannot decode%s.", parenthesized(r.Header.Get("Content-Encoding")))
		f.status = r.StatusCode
		return nil, f
	}
	return r, nil
}

// isDamaged reports whether err is a decoder's complaint about its input. That
// decoder may be net/http's own.
func isDamaged(err error) bool {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	return corrupt || errors.Is(err, payload.ErrDamaged) || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum)
}

func (r *reply) ok() bool { return r.StatusCode/100 == 2 }

// labelledStream reports whether the reply says that it is an event stream.
func (r *reply) labelledStream() bool {
	return strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "text/event-stream")
}

// finish closes the body, and keeps the connection if little is left to read.
func (r *reply) finish() {
	if r.Body != http.NoBody {
		timer := time.AfterFunc(drainTime, r.cancel)
		_, _ = io.CopyN(io.Discard, r.Body, drainBytes) // an error costs only the connection
		timer.Stop()
	}
	r.abort()
}

// abort closes the body at once.
func (r *reply) abort() {
	r.cancel()
	_ = r.Body.Close()
}

// excerpt reads the start of body, for excerptTime at most.
func (r *reply) excerpt(body io.Reader) []byte {
	timer := time.AfterFunc(excerptTime, r.cancel)
	defer timer.Stop()
	text, _ := io.ReadAll(io.LimitReader(body, excerptBytes)) // the status is enough if the body breaks
	return text
}

// refusal describes a reply to what whose status is not a success.
func (r *reply) refusal(what string) *failure {
	return r.annotate(statusFailure(what, r.Response, r.excerpt(r.Body)))
}

// annotate notes in f which answer it is about.
func (r *reply) annotate(f *failure) *failure {
	f.status = r.StatusCode
	if r.redirected {
		f.detail += " That was after a redirect to " + displayURL(r.url) + "."
	}
	return f
}

// errOverLimit is the error of a read past a meteredReader's limit.
var errOverLimit = errors.New("too many bytes")

// A meteredReader charges what it reads to a shared limit. Its first error
// stays, as bufio.Reader.Peek reports an error only once.
type meteredReader struct {
	body io.Reader
	left *atomic.Int64 // bytes that may still be read
	err  error
}

func (m *meteredReader) Read(p []byte) (n int, err error) {
	if m.err == nil {
		if n, m.err = m.body.Read(p); m.left.Add(-int64(n)) < 0 {
			n, m.err = 0, errOverLimit
		}
	}
	return n, m.err
}
