package main

import (
	"strings"
	"testing"
)

func TestVersionPrintsTheReleaseAndTheCommit(t *testing.T) {
	defer func(r, c string) { release, commit = r, c }(release, commit)
	release, commit = "v1.2.3", "abc123"
	var out strings.Builder
	status := run(t.Context(), []string{"version"}, console{out: &out, err: &out})
	if status != exitFine || !strings.HasPrefix(out.String(), "monitor v1.2.3 (go") || !strings.Contains(out.String(), ", commit ") {
		t.Errorf("status %d: %q", status, out.String())
	}
}
