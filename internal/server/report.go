package server

import (
	"context"
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/console"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// A report holds the answers that the console's views would ask a server for.
type report struct {
	Version  string                  `json:"version"`
	Pipeline fleet.Description       `json:"pipeline"`
	Rejects  engine.RejectPage       `json:"rejects"`
	Quality  map[string]reportedStep `json:"quality"`
}

type reportedStep struct {
	// Grids holds one by each check, and one by all of them under "".
	Grids  map[string]monitor.Grid   `json:"grids"`
	Series map[string]monitor.Series `json:"series"`
}

// These keep a report small enough to mail.
const (
	reportedKeys    = 200
	reportedColumns = 60
	reportedPoints  = 20_000
	reportedRejects = 200 // of each reason
)

// WriteReport writes a page about a run that has ended, or that could not begin.
func WriteReport(ctx context.Context, w io.Writer, p *fleet.Pipeline, version string) (err error) {
	r := report{Version: version, Pipeline: p.Describe(), Quality: map[string]reportedStep{}}
	if len(r.Pipeline.Nodes) > 0 {
		if r.Rejects, err = reportRejects(ctx, p); err != nil {
			return err
		}
	}
	for _, node := range r.Pipeline.Nodes {
		if node.Role != "step" || node.Kind != "window" {
			continue
		}
		if r.Quality[node.Name], err = reportStep(ctx, p, node); err != nil {
			return err
		}
	}
	return console.WriteReport(w, p.Name, r)
}

func reportRejects(ctx context.Context, p *fleet.Pipeline) (engine.RejectPage, error) {
	const mostReasons = 50
	return rejectsOf(ctx, p, engine.RejectQuery{Limit: mostReasons * reportedRejects})
}

func reportStep(ctx context.Context, p *fleet.Pipeline, node monitor.Node) (reportedStep, error) {
	step := reportedStep{map[string]monitor.Grid{}, map[string]monitor.Series{}}
	span := monitor.Span{Columns: reportedColumns}
	for _, check := range append([]monitor.Check{{}}, node.Checks...) {
		grid, err := firstInEitherOrder(ctx, p, host.GridQuery{Step: node.Name, GridQuery: monitor.GridQuery{Check: check.Name, Limit: reportedKeys, Span: span}})
		if err != nil {
			return step, err
		}
		step.Grids[check.Name] = grid
		for _, row := range grid.Rows {
			step.Series[row.ID] = monitor.Series{}
		}
	}
	// With a point for each column, every cell opens a window that is as it is drawn.
	points := min(max(reportedPoints/max(len(step.Series), 1), reportedColumns), 1000)
	for id := range step.Series {
		series, err := fleet.Ask(ctx, p, host.Series, host.SeriesQuery{Step: node.Name, ID: id, Span: span, Limit: points})
		if err != nil {
			return step, err
		}
		step.Series[id] = series
	}
	return step, nil
}

func firstInEitherOrder(ctx context.Context, p *fleet.Pipeline, q host.GridQuery) (monitor.Grid, error) {
	grid, err := fleet.Ask(ctx, p, host.Grid, q)
	if err != nil {
		return grid, err
	}
	q.FailingNowFirst = true
	urgent, err := fleet.Ask(ctx, p, host.Grid, q)
	for _, row := range urgent.Rows {
		if !slices.ContainsFunc(grid.Rows, func(listed monitor.GridRow) bool { return listed.ID == row.ID }) {
			grid.Rows = append(grid.Rows, row)
		}
	}
	return grid, err
}
