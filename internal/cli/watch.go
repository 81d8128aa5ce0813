package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/server"
	"github.com/weir-stream/weir/internal/server/console"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
)

// A watch is what --listen and --report add to a run.
type watch struct {
	server     server.Options
	reportPath string
	secrets    host.Secrets
	// member is set for a cluster.
	member     *cluster.Member
	isReported bool
}

func (w *watch) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&w.reportPath, "report", "", "write the summary and quality charts to `FILE`, as one HTML page")
	cmd.Flags().StringVar(&w.server.Address, "listen", "", "serve the console, metrics and state queries on `ADDR` while running")
	addAccessFlags(cmd, &w.server)
}

func (w *watch) prepare(options *pipeline.Options) {
	options.LookupEnv = w.secrets.Recording(os.LookupEnv)
	if w.reportPath != "" {
		options.Writes = append(options.Writes, w.reportPath)
	}
}

// start returns the engine for a run, and what to call with its result.
func (w *watch) start(cmd *cobra.Command, path string, plan *pipeline.Pipeline, options engine.Options) (*engine.Engine, func(error) error, error) {
	if w.server.Address == "" && w.reportPath == "" {
		return engine.New(plan, options), func(error) error { return nil }, nil
	}
	if dir := filepath.Dir(w.reportPath); w.reportPath != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, nil, component.Usagef("cannot write the report: there is no folder %s", dir)
		}
	}
	if w.server.Address != "" {
		options.Workers = host.SpareThread(options.Workers)
	}
	h, run := host.Watching(plan, options, w.member)
	watched := w.watch(path, options.StateDir, h)
	stop := func() {}
	if w.server.Address != "" {
		w.server.Home, w.server.Version, w.server.Log = filepath.Dir(path), version(), options.Log
		listening, err := server.Listen(w.server)
		if err != nil {
			return nil, nil, err
		}
		cmd.PrintErrln("console:", listening.Link())
		go func() {
			if err := listening.Serve(watched); err != nil {
				options.Log.Error("the console has stopped", "error", err)
			}
		}()
		withdraw := func() {}
		if !fleet.IsRoot(w.server.Home) {
			withdraw = listening.Advertise()
		}
		stop = func() {
			withdraw()
			listening.Close()
		}
	}
	return run, func(result error) error {
		stop()
		p := watched.List()[0]
		p.Ended(result, run.Summary().Suspended)
		w.isReported = true
		return w.writeReport(p)
	}, nil
}

func (w *watch) watch(path, stateDir string, h *host.Host) *fleet.Fleet {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return fleet.Watch(name, component.RealPath(filepath.Dir(path)), stateDir, h, &w.secrets)
}

// reportUnstarted tells of a run that failed before it began, so that an earlier report is not taken for its own.
// The pipeline's files may not be known, so it replaces nothing but a report.
func (w *watch) reportUnstarted(cmd *cobra.Command, path string, failure error) {
	if failure == nil || w.reportPath == "" || w.isReported {
		return
	}
	_, err := os.Stat(w.reportPath)
	isNewPage := errors.Is(err, fs.ErrNotExist) && strings.EqualFold(filepath.Ext(w.reportPath), ".html")
	if !isNewPage && !console.IsReport(w.reportPath) {
		return
	}
	p := w.watch(path, "", nil).List()[0]
	p.Ended(failure, false)
	if err := w.writeReport(p); err != nil && !isNewPage {
		cmd.PrintErrln("weir:", err)
	}
}

func (w *watch) writeReport(p *fleet.Pipeline) error {
	if w.reportPath == "" {
		return nil
	}
	var page bytes.Buffer
	err := server.WriteReport(context.Background(), &page, p, version())
	if err == nil {
		err = os.WriteFile(w.reportPath, page.Bytes(), 0o666)
	}
	if err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return nil
}
