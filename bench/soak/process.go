package main

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/weir-stream/weir/internal/engine"
)

//go:embed pipeline.yaml
var pipeline []byte

// A process is Weir, running the pipeline.
type process struct {
	cmd                 *exec.Cmd
	dir, input, console string
	logged              chan struct{}
}

var (
	consoleLine = regexp.MustCompile(`^console: (http://[^/]+)`)
	inputLine   = regexp.MustCompile(`msg=listening .*address=(\S+)`)
)

func start(binary, dir string) (*process, error) {
	path := filepath.Join(dir, "soak.yaml")
	if err := os.WriteFile(path, pipeline, 0o666); err != nil {
		return nil, err
	}
	p := &process{dir: dir, logged: make(chan struct{})}
	p.cmd = exec.Command(binary, "run", path, "--listen", "127.0.0.1:0", "--no-auth", "--summary", filepath.Join(dir, "summary.json"))
	pipe, err := p.cmd.StderrPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	log := bufio.NewReader(pipe)
	for p.input == "" || p.console == "" {
		line, err := log.ReadString('\n')
		if match := consoleLine.FindStringSubmatch(line); match != nil {
			p.console = match[1]
		} else if match := inputLine.FindStringSubmatch(line); match != nil {
			p.input = "http://" + match[1]
		} else if fmt.Fprint(os.Stderr, line); err != nil {
			return nil, errors.Join(errors.New("weir did not start"), p.cmd.Wait())
		}
	}
	go func() {
		defer close(p.logged)
		_, _ = io.Copy(os.Stderr, log) // the exit status says whether the run failed
	}()
	return p, nil
}

func (p *process) stop() error {
	err := p.cmd.Process.Signal(os.Interrupt)
	<-p.logged
	return errors.Join(err, p.cmd.Wait())
}

// figures returns the value of each gauge.
func (p *process) figures() ([]float64, error) {
	request, err := http.NewRequest(http.MethodGet, p.console+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	metrics, err := fetch(request)
	if err != nil {
		return nil, err
	}
	figures := make([]float64, len(gauges))
	for i, g := range gauges {
		if g.metric == "" {
			figures[i] = p.stateSize()
		} else if figures[i], err = total(metrics, g.metric); err != nil {
			return nil, err
		}
		figures[i] /= g.unit
	}
	return figures, nil
}

// total adds up a metric over its labels.
func total(metrics []byte, name string) (sum float64, _ error) {
	lines := regexp.MustCompile(`(?m)^`+name+`(?:\{.*\})? (\S+)$`).FindAllSubmatch(metrics, -1)
	if lines == nil {
		return 0, fmt.Errorf("there is no metric %s", name)
	}
	for _, line := range lines {
		value, err := strconv.ParseFloat(string(line[1]), 64)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return sum, nil
}

// stateSize passes over the files that are deleted while it looks.
func (p *process) stateSize() (size float64) {
	_ = filepath.Walk(filepath.Join(p.dir, "soak.state"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += float64(info.Size())
		}
		return nil
	})
	return size
}

// checkSummary makes sure that the figures are those of a pipeline that did its work.
func (p *process) checkSummary(records, repeats int64) error {
	var s engine.Summary
	text, err := os.ReadFile(filepath.Join(p.dir, "summary.json"))
	if err := errors.Join(err, json.Unmarshal(text, &s)); err != nil {
		return err
	}
	if dropped := s.Steps[0].Dropped["duplicate"]; s.Read != records || s.Rejected > 0 || dropped != repeats {
		return fmt.Errorf("%d records were sent, with %d repeats; weir read %d, dropped %d and rejected %d", records, repeats, s.Read, dropped, s.Rejected)
	}
	for _, step := range s.Steps {
		if step.Out == 0 {
			return fmt.Errorf("the step %s emitted nothing", step.Name)
		}
	}
	return nil
}
