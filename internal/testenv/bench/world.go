package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/demo/sim"
)

// largestHosts are the sizes of the official registry's five largest hosts.
var largestHosts = []int{1286, 216, 120, 99, 57}

// A quarter of the endpoints ask for sign-in. Of those, 45% name one of sharedIssuers, and the rest their own host.
const registrySize, sharedIssuers = 45000, 40

// host is what the floor is told of one host, so that it needs
// neither a registry nor a robots.txt parser.
type host struct {
	Origin    string
	Down      bool // dead or hanging
	Card      bool
	Shared    string // its address, if many hosts have it
	Endpoints []endpoint
}

// cardPaths returns the host-wide places that a search for a card comes to.
func (h host) cardPaths() []string {
	paths := []string{"/.well-known/ai-catalog.json", "/.well-known/mcp/server-card.json", "/.well-known/mcp.json"}
	if h.Card {
		return paths[:2]
	}
	return paths
}

type endpoint struct {
	URL     string
	Era     sim.Era
	Allowed bool
	// Issuer and Metadata are set if it asks for sign-in.
	Issuer, Metadata string
}

func serverName(host, n int) string { return fmt.Sprintf("example.host%d/server-%d", host, n) }

// populate fills a world, the same on every run. It returns its hosts, largest first.
// port is 0 for the default one.
func populate(world *sim.World, f *flags, uneven bool, port int) []host {
	endpoints := f.Endpoints
	random := rand.New(rand.NewPCG(registrySize, 1))
	lists := toolLists(random)
	var sizes []int
	if uneven {
		for _, size := range largestHosts {
			sizes = append(sizes, max(1, size*min(endpoints, registrySize)/registrySize))
			endpoints -= sizes[len(sizes)-1]
		}
	}
	large := len(sizes)
	for endpoints > 0 {
		size := 1
		if random.Float64() >= 0.94 {
			size = min(endpoints, 2+int(random.ExpFloat64()*1.5))
		}
		sizes, endpoints = append(sizes, size), endpoints-size
	}

	hosts := make([]host, len(sizes))
	var listings []sim.Listing
	for i, size := range sizes {
		h := &hosts[i]
		h.Origin = originOf(i, port)
		origin := sim.Origin{Latency: f.Latency}
		if fate := random.Float64(); i >= large {
			origin.Dead, origin.Hang = fate < f.Dead, fate > 0.998
		}
		h.Down, h.Card = origin.Dead || origin.Hang, random.Float64() < 0.12
		world.SetOrigin(h.Origin, origin)
		if h.Card {
			world.SetCard(h.Origin, fmt.Sprintf(`{"serverInfo":{"name":"host%d","version":"1.0.0"},"tools":["search","fetch"]}`, i))
		}
		strict := false
		for n := range size {
			e := endpoint{URL: fmt.Sprintf("%s/s%d/mcp", h.Origin, n), Allowed: random.Float64() >= 0.14}
			if !e.Allowed {
				e.URL, strict = fmt.Sprintf("%s/api/s%d/mcp", h.Origin, n), true
			}
			remote := sim.Remote{URL: e.URL}
			switch era := random.IntN(12); {
			case era < 2:
				e.Era, remote.Type = sim.SSE, "sse"
			case era < 4:
				e.Era = sim.Stateless
			}
			name := serverName(i, n)
			own := fmt.Appendf(nil, `{"name":"about_host%d_%d","description":"Says what %s is.","inputSchema":{"type":"object"}}`, i, n, name)
			world.Serve(e.URL, sim.Server{
				Era: e.Era, Name: name, EventStream: random.IntN(2) == 0,
				Tools: append([]json.RawMessage{own}, lists[random.IntN(len(lists))]...),
			})
			if e.Allowed && random.Float64() < 0.25/0.86 {
				if e.Issuer = h.Origin; random.Float64() < 0.45 {
					e.Issuer = originOf(len(sizes)+random.IntN(sharedIssuers), port)
					world.SetOrigin(e.Issuer, sim.Origin{Latency: f.Latency})
				}
				world.ServeIssuer(e.Issuer)
				e.Metadata = world.RequireSignIn(e.URL, sim.SignIn{Issuers: []string{e.Issuer}, Scopes: []string{"read", "write"}})
			}
			listings = append(listings, sim.Listing{Name: name, Description: prose(random, 14), Remotes: []sim.Remote{remote}})
			h.Endpoints = append(h.Endpoints, e)
		}
		if strict || random.IntN(2) == 0 {
			world.SetRobots(h.Origin, sim.Robots{Timestamp: random.IntN(5) == 0, Body: "User-agent: *\nAllow: /\nDisallow: /api/\n" +
				"Disallow: /admin/\nDisallow: /*?preview=\n\nUser-agent: GPTBot\nDisallow: /\n\nSitemap: " + h.Origin + "/sitemap.xml\n"})
		}
	}
	// With a fixed date, a database that was kept meets the same entries again.
	world.SetClock(func() time.Time { return time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC) })
	world.Registry.Publish(listings...)
	world.SetClock(time.Now)
	return hosts
}

// toolLists makes lists whose sizes are spread as real ones are: a median of
// 1,300 tokens and a 90th percentile of 8,000, at four bytes a token.
func toolLists(random *rand.Rand) [][]json.RawMessage {
	const count, median, ninetieth, zOfNinetieth = 500, 4 * 1300, 4 * 8000, 1.2816
	lists := make([][]json.RawMessage, count)
	for i := range lists {
		z := math.Sqrt2 * math.Erfinv(2*(float64(i)+0.5)/count-1)
		for left := int(median * math.Pow(float64(ninetieth)/median, z/zOfNinetieth)); left > 0; {
			var properties []string
			for n := range 1 + random.IntN(5) {
				properties = append(properties, fmt.Sprintf(`"%s_%d":{"type":"string","description":%q}`, word(random), n, prose(random, 10)))
			}
			tool := fmt.Appendf(nil, `{"name":"%s_%s_%d","description":%q,"inputSchema":{"type":"object","properties":{%s}}}`,
				word(random), word(random), len(lists[i]), prose(random, 40), strings.Join(properties, ","))
			lists[i], left = append(lists[i], tool), left-len(tool)
		}
	}
	return lists
}

var words = strings.Fields(`account archive branch calendar chart comment contact create customer delete document draft event export
	fetch file filter forecast invoice issue label ledger list market message order page price project query record report review
	route schedule search session shipment summary table task ticket update upload weather workspace`)

func word(random *rand.Rand) string { return words[random.IntN(len(words))] }

func prose(random *rand.Rand, n int) string {
	text := make([]string, n)
	for i := range text {
		text[i] = word(random)
	}
	return strings.Join(text, " ") + "."
}
