package mcpclient

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
	"github.com/mcpmonitor/mcp-monitor/internal/text/weburl"
)

const (
	metadataRequest  = "the request for sign-in metadata"
	maxMetadataBytes = 128 << 10
)

// Metadata is what one URL answered to a request for OAuth metadata, reduced to
// what a client acts on. It is zero if the answer was a refusal or something else.
type Metadata struct {
	// Absent is set for a 404 or 410, and MovedTo for a redirect.
	Absent  bool   `json:"absent,omitzero"`
	MovedTo string `json:"moved_to,omitzero"`
	// Resource and Issuers are of a protected resource (RFC 9728), the latter in served order.
	Resource string   `json:"resource,omitzero"`
	Issuers  []string `json:"issuers,omitzero"`
	// Server is of an authorization server (RFC 8414).
	Server AuthorizationServer `json:"server,omitzero"`
	Scopes []string            `json:"scopes,omitzero"`
}

// AuthorizationServer is what a client takes from an issuer's metadata.
type AuthorizationServer struct {
	AuthorizationEndpoint string `json:"authorization_endpoint,omitempty"`
	TokenEndpoint         string `json:"token_endpoint,omitempty"`
	RegistrationEndpoint  string `json:"registration_endpoint,omitempty"`
	// PKCE holds its code challenge methods, sorted.
	PKCE []string `json:"pkce,omitempty"`
}

// Known reports whether the metadata was read.
func (s AuthorizationServer) Known() bool {
	return s.AuthorizationEndpoint != "" || s.TokenEndpoint != ""
}

// Found reports whether the answer was metadata of either sort.
func (m Metadata) Found() bool { return m.describesResource() || m.describesServer() }

func (m Metadata) describesResource() bool { return m.Resource != "" || len(m.Issuers) > 0 }
func (m Metadata) describesServer() bool   { return m.Server.Known() }

// FetchMetadata sends one GET request, and follows no redirect. Its errors are
// those of FetchDocument.
func FetchMetadata(ctx context.Context, hc *http.Client, url string) (Metadata, error) {
	ctx, cancel := withClientTimeout(ctx, hc)
	defer cancel()
	m, err := fetchMetadata(ctx, newSender(hc), url)
	if err != nil {
		return Metadata{}, publicError(ctx, "fetch sign-in metadata", err)
	}
	return m, nil
}

func fetchMetadata(ctx context.Context, s *sender, url string) (m Metadata, err error) {
	target, err := parseTarget(url)
	if err != nil {
		return m, err
	}
	r, err := s.hop(ctx, http.MethodGet, target, http.Header{"Accept": {"application/json"}}, nil)
	if err == nil {
		r, err = r.decoded()
	}
	if err != nil {
		return m, err
	}
	defer r.finish()

	switch location := r.Header.Get("Location"); {
	case slices.Contains(redirectStatuses, r.StatusCode) && location != "":
		// Like the endpoint's own read, this stops short of a login page.
		if next, err := weburl.Resolve(target, location); err == nil && (strings.Contains(next.Path, wellKnown) || signInRedirect(r, next) == nil) {
			m.MovedTo = next.String()
		}
		return m, nil
	case !r.ok():
		if f := r.refusal(metadataRequest); f.status/100 != 4 || f.asksToWait || f.kind == Blocked || f.status == http.StatusRequestTimeout {
			return m, f
		}
		return Metadata{Absent: r.StatusCode == http.StatusNotFound || r.StatusCode == http.StatusGone}, nil
	case r.labelledStream():
		return m, nil // an MCP route that takes every path, and may never end
	}
	var left atomic.Int64
	left.Store(maxMetadataBytes)
	body, err := io.ReadAll(&meteredReader{body: r.Body, left: &left})
	if f := blocked(r.Response, body[:min(len(body), excerptBytes)]); f != nil {
		return m, f
	}
	text := strings.TrimSpace(string(plain.Decode(body)))
	switch {
	case err == nil && !strings.HasPrefix(text, "{"), strings.HasPrefix(text, "<"):
		return m, nil // such as a web page that is served at every path
	case err != nil || !depthWithin(text) || !gjson.Valid(text):
		return m, protocolFailure("The sign-in metadata is cut off, is not valid JSON, or is larger than %d KiB.", maxMetadataBytes>>10)
	}
	return parseMetadata(text), nil
}

// parseMetadata reads valid JSON. A member of the wrong type counts as missing.
func parseMetadata(text string) Metadata {
	doc := members(gjson.Parse(text))
	m := Metadata{
		Resource: canonicalURL(doc["resource"].Str),
		Scopes:   wordSet(stringsIn(doc["scopes_supported"])...),
		Server: AuthorizationServer{
			AuthorizationEndpoint: canonicalURL(doc["authorization_endpoint"].Str),
			TokenEndpoint:         canonicalURL(doc["token_endpoint"].Str),
			RegistrationEndpoint:  canonicalURL(doc["registration_endpoint"].Str),
			PKCE:                  wordSet(stringsIn(doc["code_challenge_methods_supported"])...),
		},
	}
	seen := map[string]bool{"": true}
	for _, listed := range stringsIn(doc["authorization_servers"]) {
		if issuer := canonicalURL(listed); !seen[issuer] {
			seen[issuer], m.Issuers = true, append(m.Issuers, issuer)
		}
	}
	return m
}

// stringsIn returns the strings of an array, or a lone string.
func stringsIn(value gjson.Result) (texts []string) {
	for _, item := range value.Array() {
		texts = append(texts, item.Str)
	}
	return texts
}

// canonicalURL gives all spellings of a URL one form, without a final slash.
func canonicalURL(text string) string {
	return plain.Storable(strings.TrimRight(weburl.Key(strings.TrimSpace(text)), "/"))
}

// wordSet returns the words of some texts, sorted and once each.
func wordSet(texts ...string) []string {
	words := strings.Fields(plain.Storable(strings.Join(texts, " ")))
	slices.Sort(words)
	return slices.Compact(words)
}
