package web

import (
	"cmp"
	"context"
	"encoding/csv"
	"net/http"
	"net/url"

	"github.com/mcpmonitor/mcp-monitor/internal/dataset"
	"github.com/mcpmonitor/mcp-monitor/internal/export"
	"github.com/mcpmonitor/mcp-monitor/internal/survey"
	"github.com/mcpmonitor/mcp-monitor/robots"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

func init() {
	mounts = append(mounts, func(s *site) {
		d := &dataSection{site: s}
		d.plots.count, d.plots.log = s.countPlots, s.Log
		d.survey.count, d.survey.log, d.survey.slow = s.countSurvey, s.Log, true
		s.handle("GET /data", d.page)
		s.handle("GET /data/{file}", d.file)
	})
}

// dataSection serves /data and the CSV behind its figures.
type dataSection struct {
	*site
	plots  figureCache[dataPlots]
	survey figureCache[survey.Figures]
	last   lastPage[dataKey]
}

type dataKey struct {
	plots   *counted[dataPlots]
	survey  *counted[survey.Figures]
	baseURL string
}

type dataPage struct {
	Plots *counted[dataPlots]
	// Survey is nil while it is first being counted.
	Survey     *counted[survey.Figures]
	Tables     []*export.Table
	Formats    []export.Format
	Kinds      []store.Kind
	Severities []toolset.Severity
	BaseURL    string
	Terms      string
}

var dataView = newView[dataPage]("data")

func (d *dataSection) page(w http.ResponseWriter, r *http.Request) error {
	mark, err := d.Store.RecordMark(r.Context())
	if err != nil {
		return err
	}
	page := dataPage{
		Tables: export.Tables(), Formats: export.Formats(), Kinds: store.Kinds(), Severities: toolset.Severities(),
		BaseURL: d.baseURL(r), Terms: dataset.Terms,
	}
	if page.Plots, err = d.plots.get(r.Context(), mark, d.Now()); err != nil {
		return err
	}
	if page.Survey, err = d.survey.get(r.Context(), mark, d.Now()); err != nil {
		return err
	}
	return d.last.serve(w, dataKey{page.Plots, page.Survey, page.BaseURL}, func() ([]byte, error) {
		return dataView.draw(d.site, r, frame{Title: "Data"}, page)
	})
}

func (d *dataSection) file(w http.ResponseWriter, r *http.Request) error {
	mark, err := d.Store.RecordMark(r.Context())
	if err != nil {
		return err
	}
	plots, err := d.plots.get(r.Context(), mark, d.Now())
	if err != nil {
		return err
	}
	rows := plots.Figures.csv(r.PathValue("file"))
	if rows == nil {
		return notFound("No plot has a file of this name. The data page links to each one.")
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	_ = csv.NewWriter(w).WriteAll(rows) // a reader who left is no fault of ours
	return nil
}

func (s *site) countSurvey(ctx context.Context, mark store.RecordMark) (survey.Figures, error) {
	tally := survey.NewTally(cmp.Or(mark.Agent, s.Settings.Agent))
	err := s.Store.EachEndpointRobots(ctx, func(u *url.URL, answer *robots.Response) error {
		tally.Add(u, answer)
		return nil
	})
	return tally.Figures(), err
}
