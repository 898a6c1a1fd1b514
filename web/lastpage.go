package web

import (
	"net/http"
	"sync/atomic"
)

// lastPage keeps the HTML of a page that most readers see alike, as filling in
// its template takes longer than all else.
type lastPage[K comparable] struct {
	kept atomic.Pointer[keptPage[K]]
}

type keptPage[K comparable] struct {
	key  K
	body []byte
}

// serve writes the page, drawing it unless it was last drawn for the same key.
// The key must hold all that the page depends on.
func (l *lastPage[K]) serve(w http.ResponseWriter, key K, draw func() ([]byte, error)) error {
	page := l.kept.Load()
	if page == nil || page.key != key {
		body, err := draw()
		if err != nil {
			return err
		}
		page = &keptPage[K]{key: key, body: body}
		l.kept.Store(page)
	}
	writePage(w, http.StatusOK, page.body)
	return nil
}
