package mcpclient_test

import (
	"fmt"

	"github.com/mcpmonitor/mcp-monitor/mcpclient"
)

func ExampleParseCard() {
	card, err := mcpclient.ParseCard([]byte(`{"transport": {"endpoint": "/mcp"}, "tools": ["forecast"]}`))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%v claims %d: %s\n", card.Endpoints, *card.Count, card.Tools)
	// Output: [/mcp] claims 1: [{"name":"forecast"}]
}
