package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
)

// Document is a JSON document that may be a server card, or a list of them.
// FindCard parses each Document once, however many goroutines share it, so one
// must not be copied or changed after its first use.
type Document struct {
	// URL is the one asked for, before any redirect.
	URL string
	// Body is the JSON as served, in UTF-8 without a byte order mark.
	Body []byte
	// ETag and LastModified are the validators for the next fetch, if any.
	ETag, LastModified string

	once   sync.Once
	parsed *directory
}

const cardRequest = "the request for a server card"

// A catalog's link may lead to a further catalog, under any name.
const (
	acceptCard    = "application/mcp-server-card+json, application/json, application/ai-catalog+json;q=0.5, */*;q=0.1"
	acceptCatalog = "application/ai-catalog+json, application/json, */*;q=0.1"
)

// FetchDocument gets the JSON document at url. If prev is not nil the request
// is conditional, and prev itself is returned if nothing has changed.
//
// It returns nil, nil if there is plainly nothing there: a 4xx other than 429,
// or a body that is not a JSON object or array. It returns an error if it
// cannot tell: an *Error for a 429, a 5xx, a bot challenge or a document past
// the limits, and else as Read does.
func FetchDocument(ctx context.Context, hc *http.Client, url string, prev *Document) (*Document, error) {
	ctx, cancel := withClientTimeout(ctx, hc)
	defer cancel()
	doc, err := fetchDocument(ctx, newSender(hc), url, prev)
	if err != nil {
		return nil, publicError(ctx, "fetch a server card", err)
	}
	return doc, nil
}

func fetchDocument(ctx context.Context, s *sender, url string, prev *Document) (*Document, error) {
	target, err := parseTarget(url)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Accept": {acceptCard}}
	if strings.HasSuffix(target.Path, "catalog.json") {
		header.Set("Accept", acceptCatalog)
	}
	if prev != nil && validator(prev.ETag) != "" {
		header.Set("If-None-Match", prev.ETag)
	}
	if prev != nil && validator(prev.LastModified) != "" {
		header.Set("If-Modified-Since", prev.LastModified)
	}
	r, err := s.send(ctx, http.MethodGet, target, header, nil)
	if err != nil {
		return nil, err
	}
	defer r.finish()

	if r.StatusCode == http.StatusNotModified && prev != nil {
		return prev, nil
	}
	if !r.ok() {
		if f := r.refusal(cardRequest); f.status/100 != 4 || f.kind == RateLimited || f.kind == Blocked {
			return nil, f
		}
		return nil, nil
	}
	body, err := readDocument(r)
	if body == nil {
		return nil, err
	}
	return &Document{URL: url, Body: body, ETag: validator(r.Header.Get("ETag")), LastModified: validator(r.Header.Get("Last-Modified"))}, nil
}

// validator returns a header's value if it can be stored and sent back.
func validator(value string) string {
	if printable(value, 256) != value || !httpguts.ValidHeaderFieldValue(value) {
		return ""
	}
	return value
}

// readDocument returns r's body if it is a JSON object or array.
func readDocument(r *reply) ([]byte, error) {
	if f := blocked(r.Response, nil); f != nil {
		return nil, f
	}
	if r.labelledStream() {
		return nil, nil // an MCP route that takes every path, and may never end
	}
	var left atomic.Int64
	left.Store(maxCardBytes)
	in := &meteredReader{body: r.Body, left: &left}
	var body bytes.Buffer
	_, err := io.CopyN(&body, in, 16)
	opening := bytes.TrimSpace(plain.Decode(body.Bytes()))
	if err == nil && len(opening) > 0 && opening[0] != '{' && opening[0] != '[' {
		body.Write(r.excerpt(in))
	} else if _, err = body.ReadFrom(in); errors.Is(err, errOverLimit) {
		return nil, r.annotate(tooLarge("The server card is larger than %d MiB after decompression, which is our limit.", maxCardBytes>>20))
	} else if err != nil {
		return nil, readFailure(cardRequest, err)
	}

	text := plain.Decode(body.Bytes())
	if trimmed := bytes.TrimSpace(text); len(trimmed) == 0 || trimmed[0] != '{' && trimmed[0] != '[' {
		if f := blocked(r.Response, text[:min(len(text), excerptBytes)]); f != nil {
			return nil, f
		}
		return nil, nil
	}
	var n nesting
	if scan(&n, text); n.depth > maxDepth {
		return nil, r.annotate(tooDeep())
	}
	if countValues(string(text)) > maxValues {
		return nil, r.annotate(tooManyValues())
	}
	if !gjson.ValidBytes(text) {
		return nil, nil
	}
	return text, nil
}
