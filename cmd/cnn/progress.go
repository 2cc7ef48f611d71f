package main

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const (
	barRedraw         = 100 * time.Millisecond
	plainLineInterval = 10 * time.Second
)

// progress shows long work on standard error: a bar on a terminal, and a plain line now and then
// elsewhere. It shows nothing until its first update, and is safe for concurrent use.
type progress struct {
	cmd   *cobra.Command
	style []progressbar.Option

	mutex    sync.Mutex
	title    string
	bar      *progressbar.ProgressBar
	lastLine time.Time
}

// newProgress prepares a display. Options such as progressbar.OptionShowBytes style its bar.
func newProgress(cmd *cobra.Command, title string, style ...progressbar.Option) *progress {
	return &progress{cmd: cmd, title: printable(title), style: style, lastLine: time.Now()}
}

// describe replaces the title from the next update on.
func (p *progress) describe(title string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.title = printable(title)
}

// update says how far the work is. A total under 1 is unknown.
func (p *progress) update(done, total int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if total < 1 {
		total = -1
	}
	if p.bar == nil && onTerminal(p.cmd) && !logsJSON(p.cmd) {
		p.bar = progressbar.NewOptions64(total, append([]progressbar.Option{
			progressbar.OptionSetWriter(p.cmd.ErrOrStderr()),
			progressbar.OptionSetWidth(20),
			progressbar.OptionThrottle(barRedraw),
			progressbar.OptionClearOnFinish(),
		}, p.style...)...)
	}
	switch {
	case p.bar != nil:
		if total != p.bar.GetMax64() && total > 0 {
			p.bar.ChangeMax64(total)
		}
		p.bar.Describe(p.title)
		_ = p.bar.Set64(done) // A bar that cannot be drawn is no reason to stop the work.
	case time.Since(p.lastLine) < plainLineInterval:
	case total > 0:
		p.lastLine = time.Now()
		logf(p.cmd, "%s (%d%%)", p.title, 100*done/total)
	default:
		p.lastLine = time.Now()
		logf(p.cmd, "%s (%d)", p.title, done)
	}
}

// clear takes the bar off the screen, so that other text can follow. An update brings it back.
func (p *progress) clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
	p.lastLine = time.Now()
}

func onTerminal(cmd *cobra.Command) bool {
	file, ok := cmd.ErrOrStderr().(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
