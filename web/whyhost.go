package web

import (
	"cmp"
	"net/http"

	"github.com/mcpmonitor/mcp-monitor/robots"
)

// whyFix serves the whole mended file of a refused endpoint.
func (s *site) whyFix(w http.ResponseWriter, r *http.Request) error {
	id, err := recordID(r, "endpoint")
	if err != nil {
		return err
	}
	c, err := s.loadCase(r.Context(), id)
	if err != nil {
		return err
	}
	if c.Fixes == nil {
		return notFound("No rule refuses this endpoint now, so there is nothing to mend.")
	}
	variant := cmp.Or(robots.Variant(r.FormValue("variant")), robots.Narrowest)
	for _, offer := range append(c.Fixes.Others, c.Fixes.Best) {
		if offer.Variant == variant && offer.Fix != nil {
			w.Header().Set("Content-Disposition", `attachment; filename="robots.txt"`)
			serveForeignText(w, offer.Text)
			return nil
		}
	}
	return notFound("There is no fix of that kind for this endpoint.")
}
