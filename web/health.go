package web

import (
	"fmt"
	"net/http"
)

func init() { mounts = append(mounts, (*site).mountProbes) }

func (s *site) mountProbes() {
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.Store.LatestSweep(r.Context()); err != nil {
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}
