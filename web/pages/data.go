package pages

import (
	"cmp"
	"context"
	"encoding/csv"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/research/dataset"
	"github.com/mcpmonitor/mcp-monitor/internal/research/export"
	"github.com/mcpmonitor/mcp-monitor/internal/research/survey"
	"github.com/mcpmonitor/mcp-monitor/robots"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/toolset"
	"github.com/mcpmonitor/mcp-monitor/web/site"
)

const (
	// plotsAge is longer than site.CacheAge, as a count reads every sign-in. The page says when it was made.
	plotsAge = time.Minute
	// surveyAge can be long, as the survey's version tells of every visit.
	surveyAge = time.Hour
	// smallRecord is the most endpoints whose survey is counted while a sweep runs.
	smallRecord = 1000
)

// counted is figures, and when they were counted.
type counted[T any] struct {
	Figures T
	At      time.Time
}

// surveyFigures are the survey, and the listed endpoints that it leaves out.
type surveyFigures struct {
	survey.Figures
	LeftOut []store.StatusCount
}

type dataPage struct {
	Plots counted[dataPlots]
	// Survey is nil while a large record is being swept.
	Survey     *counted[surveyFigures]
	Tables     []*export.Table
	Formats    []export.Format
	Kinds      []record.Kind
	Severities []toolset.Severity
	BaseURL    string
	Terms      string
	// Dataset is the newest dated one, if there is any.
	Dataset *store.Dataset
}

var dataView = site.NewView[dataPage](templates, "data")

// DataPage shows the plots, the survey and the exports.
func (s *Handlers) DataPage(w http.ResponseWriter, r *http.Request) (err error) {
	page := dataPage{
		Tables: export.Tables(), Formats: export.Formats(), Kinds: record.Kinds(), Severities: toolset.Severities(),
		BaseURL: s.BaseURL(r), Terms: dataset.Terms,
	}
	if page.Survey, err = s.currentSurvey(r.Context()); err != nil {
		return err
	}
	if page.Plots, err = s.currentPlots(r.Context()); err != nil {
		return err
	}
	if page.Dataset, err = s.newestDataset(r); err != nil {
		return err
	}
	return dataView.Render(s.Site, w, r, site.Meta{Title: "Data"}, page)
}

// PlotCSV sends the figures of one plot.
func (s *Handlers) PlotCSV(w http.ResponseWriter, r *http.Request) error {
	plots, err := s.currentPlots(r.Context())
	if err != nil {
		return err
	}
	rows := plots.Figures.csv(r.PathValue("file"))
	if rows == nil {
		return site.NotFound("No plot has a file of this name. The data page links to each one.")
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	_ = csv.NewWriter(w).WriteAll(rows) // fails only if the client has left
	return nil
}

func (s *Handlers) currentPlots(ctx context.Context) (counted[dataPlots], error) {
	version, err := s.RecordVersion(ctx)
	if err != nil {
		return counted[dataPlots]{}, err
	}
	return s.plots.Get(ctx, struct{}{}, version, func() (counted[dataPlots], error) {
		plots, err := s.countPlots(ctx)
		return counted[dataPlots]{plots, s.Now()}, err
	})
}

// currentSurvey returns nil while a large record is being swept. A count parses
// every robots.txt, and to keep it current would take a core from the sweep.
func (s *Handlers) currentSurvey(ctx context.Context) (*counted[surveyFigures], error) {
	revision, err := s.Store.Revision(ctx)
	version := site.RecordVersion{Revision: revision}
	if err != nil || (version.Sweeping() && revision.Endpoints > smallRecord) {
		return nil, err
	}
	if version.LastVisit, err = s.Store.LastVisitAt(ctx); err != nil {
		return nil, err
	}
	current, err := s.survey.Get(ctx, struct{}{}, version, func() (counted[surveyFigures], error) {
		figures, err := s.countSurvey(ctx, cmp.Or(revision.Agent, s.Settings.Agent))
		return counted[surveyFigures]{figures, s.Now()}, err
	})
	return &current, err
}

func (s *Handlers) countSurvey(ctx context.Context, agent string) (surveyFigures, error) {
	tally := survey.NewTally(agent)
	err := s.Store.EachEndpointRobots(ctx, func(u *url.URL, answer *robots.Response) error {
		tally.Add(u, answer)
		return nil
	})
	if err != nil {
		return surveyFigures{}, err
	}
	leftOut, err := s.Store.CountWithoutRobots(ctx)
	return surveyFigures{tally.Figures(), leftOut}, err
}
