package web

import (
	"net/url"
	"strings"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/internal/decide"
	"github.com/mcpmonitor/mcp-monitor/internal/obey"
	"github.com/mcpmonitor/mcp-monitor/robots"
)

func TestASessionInThePathIsOpenedForEverySession(t *testing.T) {
	file := robots.Parse([]byte("User-agent: *\nDisallow: /\n"))
	at := func(path string) *url.URL {
		u, err := url.Parse("https://a.example" + path)
		if err != nil {
			t.Fatal(err)
		}
		return u
	}
	const session = "0f8fad5b-d9cb-469f-a165-70867728950e"
	for _, path := range []string{"/messages/" + session, "/s/" + session + "/messages", "/s/" + session + "/messages?n=1"} {
		choice := offerFixes(file, obey.Monitor("histor"), []robots.Target{decide.HopTarget(at("/sse"), at(path))}, "")
		for _, offer := range []fixOffer{choice.Best, choice.Others[0], choice.Others[1]} {
			if offer.Fix == nil {
				t.Fatalf("%s, %s: %s", path, offer.Variant, offer.Problem)
			}
			mended := robots.Parse(offer.Text)
			if offer.Exact || !mended.Decide("histor", at(strings.Replace(path, session, "another", 1))).Allowed || mended.Decide("histor", at("/admin")).Allowed {
				t.Errorf("%s, %s: %s", path, offer.Variant, offer.Text)
			}
		}
	}
}
