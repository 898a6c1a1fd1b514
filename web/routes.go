package web

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// routes is every route of the site. Those under /api/v1 are in addRoutes, below.
func (s *site) routes() map[string]http.Handler {
	limiter := newRateLimiter(s.Options) // the API and the MCP server share it
	api := anyOrigin("GET, HEAD, OPTIONS", limiter.limit(s.newAPI()))
	return map[string]http.Handler{
		"GET /{$}":               s.handler(s.homePage),
		"GET /changes":           s.handler(s.changeList),
		"GET /changes/{seq}":     s.handler(s.changePage),
		"GET /servers":           s.handler(s.serverList),
		"POST /servers":          s.handler(s.dashboardFromConfig),
		"GET /servers/{name...}": s.handler(s.serverPage),
		"GET /compare/{name...}": s.handler(s.comparePage),
		"GET /feed.atom":         s.handler(s.changeFeed),
		"GET /badge/{file...}":   s.handler(s.badge),

		"GET /changes/{seq}/evidence.json": s.handler(s.changeEvidence),

		"GET /why":          s.handler(s.why),
		"GET /why/file":     s.handler(s.whyFile),
		"GET /why/fix":      s.handler(s.whyFix),
		"POST /why/recheck": s.handler(s.recheck),
		"GET /tester":       s.handler(s.tester),
		"POST /tester":      s.handler(s.tester),

		"GET /data":           s.handler(s.dataPage),
		"GET /data/{file}":    s.handler(s.plotCSV),
		"GET /export":         s.handler(exportForm),
		"GET /export/{file}":  s.handler(s.export),
		"GET /log/cosigned":   s.handler(s.logCosigned),
		"GET /log/key":        s.handler(s.logKey),
		"GET /log/checkpoint": s.handler(s.logCheckpoint),

		"GET /datasets/{$}":           s.handler(s.datasetList),
		"GET /datasets/{name}":        s.handler(s.datasetPage),
		"GET /datasets/{name}/{$}":    s.handler(s.datasetPage),
		"GET /datasets/{name}/{file}": s.handler(s.datasetFile),

		"/api":  api,
		"/api/": api,
		"/mcp":  anyOrigin("POST, OPTIONS", limiter.limit(s.newMCP())),

		healthRoute:          http.HandlerFunc(s.health),
		metricsRoute:         s.metricsHandler(),
		"GET /robots.txt":    http.HandlerFunc(robotsTxt),
		"GET /static/{name}": s.handler(static),
		"/":                  s.handler(noSuchPage),
	}
}

// The routes that Probes serves too.
const (
	healthRoute  = "GET /healthz"
	metricsRoute = "GET /metrics"
)

// addRoutes adds the API's operations, with their paths under apiRoot.
func (a *jsonAPI) addRoutes() {
	apiGet(a, huma.Operation{
		OperationID: "list-servers", Path: "/servers", Summary: "Servers with their endpoints, by name", Errors: []int{http.StatusBadRequest},
	}, a.servers)
	apiGet(a, huma.Operation{
		OperationID: "get-server", Path: "/servers/{name}", Summary: "A server and its endpoints", Errors: []int{http.StatusNotFound},
	}, a.server)
	apiGet(a, huma.Operation{
		OperationID: "find-endpoints", Path: "/endpoints", Summary: "The endpoints at a URL, under every name that lists it",
	}, a.endpoints)

	apiGet(a, huma.Operation{
		OperationID: "get-tools", Path: "/tools", Summary: "A tool list as it was served: by default, the last one read",
		Errors: []int{http.StatusBadRequest, http.StatusNotFound, http.StatusGone},
	}, a.toolList)
	apiGet(a, huma.Operation{
		OperationID: "list-tool-history", Path: "/tools/history", Summary: "The tool lists that an endpoint has served, newest first",
		Errors: []int{http.StatusBadRequest, http.StatusNotFound},
	}, a.toolHistory)

	apiGet(a, huma.Operation{
		OperationID: "list-changes", Path: "/changes", Summary: "The log, oldest first",
		Description: "A reader that resumes after the last seq it got sees every change once, while sweeps run too.",
		Errors:      []int{http.StatusBadRequest},
	}, a.changes)
	apiGet(a, huma.Operation{
		OperationID: "get-change", Path: "/changes/{seq}", Summary: "One change", Errors: []int{http.StatusNotFound},
	}, a.change)
	apiGet(a, huma.Operation{
		OperationID: "list-retractions", Path: "/retractions", Summary: "What was retracted, oldest first",
		Description: "A reader that resumes after the last id it got sees every retraction once.",
	}, a.retractions)

	apiGet(a, huma.Operation{
		OperationID: "prove-inclusion", Path: "/log/inclusion", Summary: "The RFC 6962 proof that a change is in the log",
		Errors: []int{http.StatusBadRequest},
	}, a.proveInclusion)
	apiGet(a, huma.Operation{
		OperationID: "prove-consistency", Path: "/log/consistency", Summary: "The RFC 6962 proof that the log only grew",
		Errors: []int{http.StatusBadRequest},
	}, a.proveConsistency)
	apiGet(a, huma.Operation{
		OperationID: "list-leaves", Path: "/log/leaves", Summary: "The hashes of the log's leaves, in order",
	}, a.leaves)
}
