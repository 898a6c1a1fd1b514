package store

import "github.com/mcpmonitor/mcp-monitor/toolset"

// The reasons of details that are not about a tool's definition.
const (
	reasonEndpointAdded   toolset.Reason = "endpoint-added"
	reasonEndpointDropped toolset.Reason = "endpoint-dropped"
	reasonServerDelisted  toolset.Reason = "server-delisted"
	reasonEntry           toolset.Reason = "entry-changed"
	reasonProtocol        toolset.Reason = "protocol-changed"
	reasonServerInfo      toolset.Reason = "server-info-changed"
	reasonCardAdded       toolset.Reason = "card-added"
	reasonCardRemoved     toolset.Reason = "card-removed"
	reasonRobotsRefused   toolset.Reason = "robots-refused"
	reasonRobotsAllowed   toolset.Reason = "robots-allowed"
	reasonRobotsRule      toolset.Reason = "robots-rule-changed"
	reasonStatus          toolset.Reason = "status-changed"
)
