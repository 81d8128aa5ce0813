package server

import (
	"encoding/json"
	"io"

	"github.com/weir-stream/weir/internal/server/console"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// A report holds the answers that the console's views would ask a server for.
type report struct {
	Version  string                  `json:"version"`
	Pipeline fleet.Description       `json:"pipeline"`
	Rejects  []json.RawMessage       `json:"rejects"`
	Quality  map[string]reportedStep `json:"quality"`
}

type reportedStep struct {
	Grid   monitor.Grid              `json:"grid"`
	Series map[string]monitor.Series `json:"series"`
}

// These keep a report small enough to mail.
const (
	reportedKeys    = 200
	reportedColumns = 60
	reportedPoints  = 20_000
	reportedRejects = 200
)

// WriteReport writes a page about a run that has ended.
func WriteReport(w io.Writer, p *fleet.Pipeline, version string) error {
	r := report{Version: version, Pipeline: p.Describe(), Rejects: rejectsOf(p, "", "", reportedRejects), Quality: map[string]reportedStep{}}
	for _, node := range r.Pipeline.Nodes {
		if node.Kind != "window" {
			continue
		}
		grid, err := p.Monitor.Grid(monitor.GridQuery{Step: node.Name, Limit: reportedKeys, Columns: reportedColumns, Exact: true})
		if err != nil {
			return err
		}
		step := reportedStep{grid, map[string]monitor.Series{}}
		for _, row := range grid.Rows {
			if step.Series[row.ID], err = p.Monitor.Series(node.Name, row.ID, min(reportedPoints/len(grid.Rows), 1000)); err != nil {
				return err
			}
		}
		r.Quality[node.Name] = step
	}
	return console.WriteReport(w, p.Name, r)
}
