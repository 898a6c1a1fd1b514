package main

import (
	"strings"
	"testing"
)

func TestVersionPrintsTheRelease(t *testing.T) {
	defer func(old string) { release = old }(release)
	release = "v1.2.3"
	var out strings.Builder
	status := run(t.Context(), []string{"version"}, console{out: &out, err: &out})
	if status != exitFine || !strings.HasPrefix(out.String(), "monitor v1.2.3 (go") {
		t.Errorf("status %d: %q", status, out.String())
	}
}
