package registry_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/mcpmonitor/mcp-monitor/registry"
)

func ExampleSource_Walk() {
	source := registry.Source{Location: "testdata/page.json"}
	summary, err := source.Walk(context.Background(), time.Time{}, func(e registry.Entry) error {
		for _, remote := range e.Remotes {
			fmt.Println(e.Name, e.Version, remote.Resolved, remote.Missing)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("partial:", summary.Partial)
	// Output:
	// com.example/weather 1.1.0 https://eu.weather.example.com/mcp []
	// com.example/helpdesk 2.0.0 https://{tenant}.helpdesk.example.com/mcp [tenant]
	// partial: true
}
