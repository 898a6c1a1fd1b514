// Package browser gives tests a headless Chromium that can reach only this
// machine, and an accessibility check of the page that it shows.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
)

// lifetime ends a test whose page never gets to the state that it waits for.
const lifetime = 3 * time.Minute

// New starts the Chromium on PATH and returns a chromedp context for its tab.
// It is closed when the test ends.
func New(t testing.TB) context.Context {
	t.Helper()
	path := find()
	testenv.Require(t, path != "", "Chromium on PATH (.ci/run installs it)")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it will not start as root otherwise
		chromedp.Flag("disable-gpu", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1"),
	)
	ctx, stopClock := context.WithTimeout(context.Background(), lifetime)
	t.Cleanup(stopClock)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	// The browser lives as long as the context of its first action.
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start %s: %v", path, err)
	}
	return ctx
}

func find() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// Violation is one axe-core rule that a page breaks.
type Violation struct {
	Rule     string   `json:"rule"`
	Impact   string   `json:"impact"`
	Help     string   `json:"help"`
	Elements []string `json:"elements"` // a selector and what to mend, for each
}

func (v Violation) String() string {
	return fmt.Sprintf("%s (%s): %s\n\t%s", v.Rule, v.Impact, v.Help, strings.Join(v.Elements, "\n\t"))
}

const runAxe = `;axe.run({preload: false, resultTypes: ["violations"]}).then(result => result.violations.map(v => ({
	rule: v.id, impact: v.impact, help: v.help,
	elements: v.nodes.map(n => n.target.join(" ") + ": " + n.failureSummary.replace(/\s+/g, " ")),
})))`

// Violations runs axe-core's default rules (WCAG A and AA, and its best
// practices) on the page that ctx shows, whatever its Content-Security-Policy.
func Violations(ctx context.Context, t testing.TB) []Violation {
	t.Helper()
	axe, err := os.ReadFile(filepath.Join(testenv.Root(), ".tools", "node_modules", "axe-core", "axe.min.js"))
	testenv.Require(t, err == nil, "axe-core in .tools/node_modules (.ci/run installs it)")
	violations, err := chromedp.Run(ctx, chromedp.Evaluate[[]Violation](string(axe)+"\n"+runAxe, chromedp.EvalAwaitPromise))
	if err != nil {
		t.Fatalf("run axe-core: %v", err)
	}
	return violations
}
