package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASurveyAsksEachHostOnceAndRepeatsOffline(t *testing.T) {
	site, requests := robotsSite(t, 200, apiClosed)
	busy, _ := robotsSite(t, 503, "")
	dir := t.TempDir()
	panel, saved := filepath.Join(dir, "panel.csv"), filepath.Join(dir, "saved")
	text := "\uFEFFname;url\r\na;" + site.URL + "/api/mcp\r\nb;" + busy.URL + "/mcp\r\nc;" + site.URL + "/mcp\r\n"
	if err := os.WriteFile(panel, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}

	live := monitor(t, "survey", panel, "--allow-private", "--agent", "*", "--json", "--save", saved)
	rows := strings.Split(strings.TrimSpace(live.out), "\n")
	if live.exit != exitFine || len(rows) != 3 || !strings.Contains(rows[0], `"cause":"rule-order"`) || !strings.Contains(rows[1], `"status":503`) {
		t.Fatalf("got %+v", live)
	}
	if again := monitor(t, "survey", panel, "--allow-private", "--agent", "*", "--json", "--from", saved); again.out != live.out {
		t.Errorf("got %+v", again)
	}
	if table := monitor(t, "survey", panel, "--from", saved); !strings.Contains(table.out, "1 of 2: 1 wrongly allowed, 0 wrongly refused") {
		t.Errorf("got %+v", table)
	}
	if requests.Load() != 1 {
		t.Errorf("the host was asked %d times", requests.Load())
	}
}
