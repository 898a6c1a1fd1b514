package web

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// route is a handler with its cost, which no route can go without.
type route struct {
	cost    *costClass
	handler http.Handler
}

// routes is every route of the site. Those under /api/v1 are in addRoutes, below.
// A route is cheap only if nothing that a visitor or a publisher sends can make it slow or large.
func (s *site) routes() map[string]route {
	cost := newCostClasses(s.Options)
	api := anyOrigin("GET, HEAD, OPTIONS", s.newAPI())
	return map[string]route{
		"GET /{$}":               {cost.cheap, s.handler(s.homePage)},
		"GET /changes":           {cost.costly, s.handler(s.changeList)},
		"GET /changes/{seq}":     {cost.costly, s.handler(s.changePage)},
		"GET /servers":           {cost.costly, s.handler(s.serverList)},
		"POST /servers":          {cost.costly, s.handler(s.dashboardFromConfig)},
		"GET /servers/{name...}": {cost.costly, s.handler(s.serverPage)},
		"GET /compare/{name...}": {cost.costly, s.handler(s.comparePage)},
		"GET /feed.atom":         {cost.costly, s.handler(s.changeFeed)},
		"GET /badge/{file...}":   {cost.cheap, s.handler(s.badge)},

		"GET /changes/{seq}/evidence.json": {cost.costly, s.handler(s.changeEvidence)},

		"GET /why":          {cost.costly, s.handler(s.why)},
		"GET /why/file":     {cost.costly, s.handler(s.whyFile)},
		"GET /why/fix":      {cost.costly, s.handler(s.whyFix)},
		"POST /why/recheck": {cost.costly, s.handler(s.recheck)},
		"GET /tester":       {cost.costly, s.handler(s.tester)},
		"POST /tester":      {cost.costly, s.handler(s.tester)},

		"GET /data":           {cost.costly, s.handler(s.dataPage)},
		"GET /data/{file}":    {cost.costly, s.handler(s.plotCSV)},
		"GET /export":         {cost.cheap, s.handler(exportForm)},
		"GET /export/{file}":  {cost.export, s.handler(s.export)},
		"GET /log/cosigned":   {cost.cheap, s.handler(s.logCosigned)},
		"GET /log/key":        {cost.cheap, s.handler(s.logKey)},
		"GET /log/checkpoint": {cost.cheap, s.handler(s.logCheckpoint)},

		"GET /datasets/{$}":           {cost.cheap, s.handler(s.datasetList)},
		"GET /datasets/{name}":        {cost.download, s.handler(s.datasetPage)},
		"GET /datasets/{name}/{$}":    {cost.download, s.handler(s.datasetPage)},
		"GET /datasets/{name}/{file}": {cost.download, s.handler(s.datasetFile)},

		"/api":  {cost.api, api},
		"/api/": {cost.api, api},
		"/mcp":  {cost.api, anyOrigin("POST, OPTIONS", s.newMCP())},

		healthRoute:          {cost.probe, http.HandlerFunc(s.health)},
		metricsRoute:         {cost.probe, s.metricsHandler()},
		"GET /robots.txt":    {cost.cheap, http.HandlerFunc(robotsTxt)},
		"GET /static/{name}": {cost.cheap, s.handler(static)},
		"/":                  {cost.cheap, s.handler(noSuchPage)},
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
