package record

import (
	"time"

	"github.com/mcpmonitor/mcp-monitor/robots"
)

// Endpoint is a server name and one of its remote URLs. Tools, the digests and
// Protocol are those of the last good read, at LastReadAt.
type Endpoint struct {
	ID           int64           `json:"-"`
	Server       string          `json:"server"`
	URL          string          `json:"endpoint"`
	Transport    string          `json:"transport"`
	Status       Status          `json:"status"`
	Detail       string          `json:"detail"`
	CheckedAt    *time.Time      `json:"checked_at"`
	Robots       *robots.Verdict `json:"robots"`
	LastReadAt   *time.Time      `json:"last_read_at"`
	Tools        *int            `json:"tools"`
	Digest       *string         `json:"digest"`
	ExtrasDigest *string         `json:"extras_digest"`
	Protocol     *string         `json:"protocol"`
	Card         *CardSummary    `json:"card"`
}

// CardSummary says where an endpoint's card is, and how many tools it claims,
// if it says.
type CardSummary struct {
	URL   string `json:"url"`
	Tools *int   `json:"tools"`
}

// Server is a registry entry with its endpoints, those it no longer lists last.
type Server struct {
	ID            int64      `json:"-"`
	Name          string     `json:"name"`
	Title         string     `json:"title"`
	Description   string     `json:"description"`
	Version       string     `json:"version"`
	Listed        bool       `json:"listed"`
	Deprecated    bool       `json:"deprecated"`
	FirstListedAt time.Time  `json:"first_listed_at"`
	Endpoints     []Endpoint `json:"endpoints"`
}
