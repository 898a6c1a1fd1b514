package mcpclient_test

import (
	"encoding/json"
	"reflect"
	"strconv"
	"sync"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv/peers"
	"github.com/mcpmonitor/mcp-monitor/mcpclient"
)

func TestListsReadFromOtherPeoplesServersEqualThoseServed(t *testing.T) {
	t.Parallel()
	// Not t.Parallel, which runs few at a time: a wrongly listed server whose
	// GET stream stays silent costs five idle seconds.
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, peer := range peers.All() {
		wg.Go(func() { t.Run(peer.Name, func(t *testing.T) { readPeer(t, peer) }) })
	}
}

func readPeer(t *testing.T, peer peers.Peer) {
	server := peer.Start(t)
	var want []any
	if err := json.Unmarshal(server.Tools, &want); err != nil || len(want) < 3 {
		t.Fatalf("the peer serves %d tools: %v", len(want), err)
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, e := range server.Endpoints {
		wg.Go(func() {
			wrong := map[string]string{"sse": "streamable-http", "streamable-http": "sse"}[e.Transport]
			memo := ""
			for _, listed := range []string{e.Transport, wrong, "remembered"} {
				t.Run(e.Name+"/"+listed, func(t *testing.T) {
					opts := mcpclient.Options{Transport: listed}
					if listed == "remembered" {
						opts.Memo = memo
					}
					client := newClient(t)
					result, err := mcpclient.Read(t.Context(), client.Client, e.URL, opts)
					if err != nil {
						t.Fatalf("%v\nafter %v", err, client.sent())
					}
					memo = result.Memo
					t.Logf("%d tools over %s after %v", len(result.Tools), result.Protocol, client.sent())

					var got []any
					if err := json.Unmarshal([]byte(joined(result.Tools)), &got); err != nil || !reflect.DeepEqual(got, want) {
						t.Errorf("read %s (%v)\nserved %s", joined(result.Tools), err, server.Tools)
					}
					if (result.Protocol == "2026-07-28") != e.Stateless || result.ServerInfo == nil || result.Instructions == nil {
						t.Errorf("protocol %s, server %s, instructions %s", result.Protocol, result.ServerInfo, result.Instructions)
					}
					if peer.Name != "server-everything" && string(result.Instructions) != strconv.Quote(peers.Instructions) {
						t.Errorf("instructions = %s", result.Instructions)
					}
				})
			}
		})
	}
}
