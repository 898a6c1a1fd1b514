// Package mcpclient reads an MCP server's tool list and its server card, byte
// for byte, over the HTTP client that it is given. It never calls a tool.
//
// It speaks the three eras of the protocol (stateless, Streamable HTTP and
// HTTP+SSE), falls back between them, and puts up with the ways in which real
// servers bend them. Every request, each redirect hop included, goes through
// the client's Transport, so a Transport can refuse any of them. The client's
// cookie jar and redirect policy are not used.
package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpmonitor/mcp-monitor/internal/listlimit"
)

// The limits of one read. Passing one gives an *Error of kind TooLarge, except
// for redirects, where the kind is ProtocolError.
const (
	maxListBytes = listlimit.Bytes // all pages together, after decompression
	maxCardBytes = 4 << 20
	maxTools     = 10_000
	maxPages     = 1_000
	maxValues    = listlimit.Values
	maxDepth     = 200
	maxRedirects = 5
)

// Options says what is known of an endpoint, and who is asking.
type Options struct {
	// Transport is the transport as listed, such as "streamable-http" or
	// "sse". It only decides which era is tried first.
	Transport string
	// Memo is that of the last good Result, if any. A stale or unreadable one
	// costs requests and nothing else.
	Memo string
	// ClientName and ClientVersion introduce us in the handshake.
	ClientName, ClientVersion string
}

// Result is a whole tool list, with what the server said of itself.
type Result struct {
	// Tools holds each element of the list byte for byte, in served order,
	// whether or not it is a well-formed tool. It is never nil.
	Tools []json.RawMessage
	// Protocol is the protocol version agreed.
	Protocol string
	// ServerInfo and Instructions are JSON values as served, or nil if absent.
	ServerInfo, Instructions json.RawMessage
	// Memo is a short, printable note of what worked, for the next Options.
	Memo string
}

// Read returns the whole tool list served at endpoint, never a part of it.
//
// What the server answered instead comes back as an *Error. An error from hc's
// Transport, a broken connection and the end of ctx come back wrapped, and are
// not an *Error. No request is sent after Read returns. hc.Timeout, if set,
// bounds the whole read.
func Read(ctx context.Context, hc *http.Client, endpoint string, opts Options) (*Result, error) {
	target, err := parseTarget(endpoint)
	if err != nil {
		return nil, err
	}
	ctx, cancel := withClientTimeout(ctx, hc)
	defer cancel()

	v := &listRead{sender: newSender(hc), endpoint: target, client: clientInfo(opts)}
	result, err := v.read(ctx, plan(opts))
	if err == nil {
		return result, nil
	}
	if f, ok := errors.AsType[*failure](err); ok {
		return nil, f.public()
	}
	return nil, fmt.Errorf("read the tool list: %w", withCause(ctx, err))
}

// An era is one of the ways in which MCP has been carried over HTTP.
type era string

const (
	stateless  era = "stateless"
	streamable era = "streamable"
	httpSSE    era = "sse"
)

// An approach is an era and the protocol version to offer first in it, which
// is the newest we know if empty.
type approach struct {
	era     era
	version string
}

func (a approach) memo() string { return string(a.era) + " " + a.version }

// plan orders the eras: what worked last time, then what the listing suggests.
func plan(opts Options) []approach {
	order := []approach{{era: stateless}, {era: streamable}, {era: httpSSE}}
	if strings.Contains(strings.ToLower(opts.Transport), "sse") {
		order = []approach{{era: httpSSE}, {era: stateless}, {era: streamable}}
	}
	name, version, _ := strings.Cut(opts.Memo, " ")
	i := slices.IndexFunc(order, func(a approach) bool { return a.era == era(name) })
	if i < 0 || !isVersion(version) || isStateless(version) != (era(name) == stateless) {
		return order
	}
	return slices.Insert(slices.Delete(order, i, i+1), 0, approach{era(name), version})
}

// read tries each approach until one gives a list or a final answer, and else
// returns the most telling failure.
func (v *listRead) read(ctx context.Context, order []approach) (*Result, error) {
	var (
		best     *failure // always set by the end: initialize is never passed over
		bestRank = -1
		crash    error     // how server/discover broke the server, if it did
		stalled  *approach // worth a second try
	)
	for i, a := range order {
		result, err := v.try(ctx, a, openTimeout(ctx))
		f, answered := errors.AsType[*failure](err)
		switch {
		case err == nil:
			return result, nil
		case errors.Is(err, errStalled):
			if stalled == nil && (i == 0 || a.era == stateless) {
				stalled = &a
			}
		case !answered && a.era == stateless && !v.handshakeDone && isHangUp(err):
			// Some older servers drop the connection on a method they do not know.
			crash = err
		case !answered || f.final:
			return nil, err
		default:
			if a.era == stateless && f.status >= 500 {
				crash = err
			}
			if rank := f.weight(a.era, order[0].era); rank > bestRank {
				best, bestRank = f, rank
			}
		}
	}
	onlyStateless := !best.late && best.wantsStateless()
	if crash != nil && onlyStateless {
		return nil, crash
	}
	if stalled == nil || bestRank >= rankServerError && !onlyStateless {
		return nil, best
	}
	// The server may only have been slow to wake, so it gets the time left.
	result, err := v.try(ctx, *stalled, 0)
	if f, ok := errors.AsType[*failure](err); ok && !f.final && bestRank > f.weight(stalled.era, order[0].era) {
		return nil, best
	}
	return result, err
}
