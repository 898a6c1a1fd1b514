package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestAxeTellsASoundPageFromAFaultyOne(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'")
		fmt.Fprint(w, `<!doctype html><html lang="en"><title>Page</title><main><h1>Page</h1>`)
		if r.URL.Path == "/faulty" {
			fmt.Fprint(w, `<input type="text">`)
		}
	}))
	t.Cleanup(site.Close)
	ctx := New(t)
	check := func(path string) []Violation {
		if err := chromedp.Do(ctx, chromedp.Navigate(site.URL+path)); err != nil {
			t.Fatal(err)
		}
		return Violations(ctx, t)
	}
	if got := check("/sound"); len(got) != 0 {
		t.Errorf("a sound page breaks %v", got)
	}
	if got := check("/faulty"); len(got) != 1 || got[0].Rule != "label" {
		t.Errorf("an input with no label breaks %v", got)
	}
}
