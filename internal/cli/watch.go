package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/server"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// A watch is what --listen and --report add to a run.
type watch struct {
	server     server.Options
	reportPath string
	secrets    fleet.Secrets
	// member is set for a cluster.
	member *cluster.Member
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
		options.Workers = spareThreads(options.Workers)
	}
	m := new(monitor.Monitor)
	run := m.NewRun(plan, options)
	watched := fleet.Watch(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), m, run, w.member, options.StateDir, &w.secrets)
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
		p.Ended(result)
		return w.writeReport(p)
	}, nil
}

func (w *watch) writeReport(p *fleet.Pipeline) error {
	if w.reportPath == "" {
		return nil
	}
	var page bytes.Buffer
	err := server.WriteReport(&page, p, version())
	if err == nil {
		err = os.WriteFile(w.reportPath, page.Bytes(), 0o666)
	}
	if err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return nil
}
