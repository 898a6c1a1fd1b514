package web

import (
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
)

func TestOneRateLimitCoversTheAPIProofsAndMCPUntilRetryAfter(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := serveSite(t, r, func(o *Options) { o.RateLimit, o.TrustProxy = 2, true })
	s.page(apiRoot+"/openapi.json", "2 requests a minute")
	s.page(apiRoot + "/changes")
	var wait time.Duration
	for _, path := range []string{apiRoot + "/servers", apiRoot + "/log/inclusion?seq=1", "/mcp"} {
		got := s.get(path)
		wait, _ = time.ParseDuration(got.header.Get("Retry-After") + "s")
		if got.status != http.StatusTooManyRequests || wait <= 0 || wait > 30*time.Second || got.header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s gave %+v", path, got)
		}
	}
	s.page("/healthz")
	if got := s.get(apiRoot+"/servers", "X-Forwarded-For", "192.0.2.1"); got.status != http.StatusOK || got.header.Get("RateLimit-Remaining") != "1" {
		t.Errorf("another client got %+v", got)
	}
	r.Advance(wait)
	s.page(apiRoot + "/servers")
}

func TestAClientCannotChooseWhoItCountsAs(t *testing.T) {
	for _, c := range []struct {
		peer      string
		forwarded []string
		trust     bool
		want      string
	}{
		{"192.0.2.1:9", []string{"192.0.2.2"}, false, "192.0.2.1"},
		{"192.0.2.1:9", []string{"192.0.2.9", "192.0.2.8, 192.0.2.2:77"}, true, "192.0.2.2"},
		{"192.0.2.1:9", []string{"unknown"}, true, "192.0.2.1"},
		{"[::ffff:192.0.2.1]:9", nil, true, "192.0.2.1"},
		{"[2001:db8:1:2:3::4%eth0]:9", nil, false, "2001:db8:1:2::"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": c.forwarded}}
		if got := rateClient(r, c.trust).String(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestTheRateLimitersMemoryIsBounded(t *testing.T) {
	l, class := newClients(), &costClass{perMinute: 1}
	client := netip.MustParseAddr("10.0.0.0")
	for range maxRateClients + 10 {
		client = client.Next()
		l.allowance(class, client)
	}
	if got := l.allowances.Len(); got != maxRateClients {
		t.Errorf("it holds %d clients", got)
	}
}
