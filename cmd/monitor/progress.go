package main

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/mcpmonitor/mcp-monitor/internal/crawl"
)

// progressBar shows progress on a terminal, and nothing anywhere else.
type progressBar struct {
	terminal io.Writer // nil if there is none
	bar      *progressbar.ProgressBar
	total    int
}

func newProgressBar(w io.Writer) *progressBar {
	if isTerminal(w) {
		return &progressBar{terminal: w}
	}
	return &progressBar{}
}

func (p *progressBar) show(progress crawl.Progress) {
	if progress.Entries > 0 {
		p.draw("pulling the registry", progress.Entries, -1)
	} else {
		p.draw("visiting endpoints", progress.Done, progress.Total)
	}
}

func (p *progressBar) draw(what string, done, total int) {
	if p.terminal == nil || total == 0 {
		return
	}
	if p.bar == nil || total != p.total {
		p.clear()
		p.total, p.bar = total, progressbar.NewOptions(total,
			progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetDescription(what), progressbar.OptionShowCount(),
			progressbar.OptionSetRenderBlankState(true), progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetWidth(25), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set(done) // a bar that cannot be drawn stops nothing
}

func (p *progressBar) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
