package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
)

// showProgress keeps one line up to date on a terminal, unless records are going there too.
func showProgress(plan *pipeline.Pipeline, progress func() engine.Progress) (stop func()) {
	if writesStdout(plan) && isTerminal(os.Stdout) {
		return func() {}
	}
	return followProgress(progress)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func followProgress(progress func() engine.Progress) (stop func()) {
	if !isTerminal(os.Stderr) {
		return func() {}
	}
	const clearLine = "\r\x1b[K"
	start, ticker, done, stopped := time.Now(), time.NewTicker(200*time.Millisecond), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-ticker.C:
				line := []rune(progressLine(progress(), time.Since(start)))
				if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
					line = line[:min(len(line), width-1)]
				}
				fmt.Fprint(os.Stderr, clearLine+string(line))
			case <-done:
				fmt.Fprint(os.Stderr, clearLine)
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(done)
		<-stopped
	}
}

func progressLine(p engine.Progress, elapsed time.Duration) string {
	const barWidth = 20
	rate := humanize.Comma(int64(float64(p.Records)/elapsed.Seconds())) + " records/s"
	if p.Total <= 0 || p.Bytes <= 0 {
		return fmt.Sprintf("%s  %s records  %s", humanize.Bytes(uint64(max(p.Bytes, 0))), humanize.Comma(p.Records), rate)
	}
	share := min(float64(p.Bytes)/float64(p.Total), 1)
	filled, left := int(share*barWidth), time.Duration(float64(elapsed)*(1/share-1))
	return fmt.Sprintf("%s%s %3.0f%%  %s of %s  %s  %s left", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled),
		100*share, humanize.Bytes(uint64(p.Bytes)), humanize.Bytes(uint64(p.Total)), rate, left.Round(time.Second))
}
