package server

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/monitor"
)

func metricsHandler(pipelines *fleet.Fleet) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{pipelines}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{Timeout: requestTimeout})
}

// A metric is one of Weir's own. Its name says whether it is a counter.
type metric struct {
	name, help string
	labels     []string
}

var (
	statusMetric      = metric{"weir_pipeline_status", "1 for the pipeline's present status, and 0 for the others.", []string{"status"}}
	readMetric        = metric{"weir_records_read_total", "Records read from all inputs.", nil}
	writtenMetric     = metric{"weir_records_written_total", "Records written to all outputs.", nil}
	openRejectsMetric = metric{"weir_rejects_open", "Rejects that have been neither resubmitted nor dismissed.", nil}
	watermarkMetric   = metric{"weir_watermark_timestamp_seconds", "The inputs' watermark, once it has moved.", nil}
	heldByMetric      = metric{"weir_watermark_held_by", "1 for the input that keeps the watermark behind the other inputs' times.", []string{"input"}}
	lagMetric         = metric{"weir_lag_seconds", "How far the watermark is behind the wall clock.", nil}
	backlogMetric     = metric{"weir_backlog_bytes", "Input of known size that has not been read.", nil}
	stateMetric       = metric{"weir_state_bytes", "The size of the state folder.", nil}
	commitMetric      = metric{"weir_last_commit_duration_seconds", "How long the last commit took.", nil}

	phaseMetric        = metric{"weir_partition_phase", "1 for what each of a cluster member's partitions is doing.", []string{"partition", "phase"}}
	partitionLagMetric = metric{"weir_partition_lag_offsets", "Offsets of a running partition's inputs that have not been read.", []string{"partition"}}
	restoreMetric      = metric{"weir_partition_restore_offsets", "Offsets of a restoring partition's changelog that have not been read.", []string{"partition"}}

	upMetric       = metric{"weir_connection_up", "0 while an input or output is connecting to its server or retrying, and otherwise 1.", []string{"role", "node"}}
	retryingMetric = metric{"weir_connection_retrying_seconds", "How long it has been retrying, or 0.", []string{"role", "node"}}
	inputLagMetric = metric{"weir_input_lag_offsets", "Offsets of a Kafka input that have not been read.", []string{"role", "node"}}
	tableAgeMetric = metric{"weir_table_age_seconds", "How long ago a table's rows were last known to be those of its server.", []string{"role", "node"}}

	inMetric       = metric{"weir_node_records_in_total", "Records that reached an input, step or output.", []string{"role", "node"}}
	outMetric      = metric{"weir_node_records_out_total", "Records that it passed on, by stream.", []string{"role", "node", "stream"}}
	droppedMetric  = metric{"weir_records_dropped_total", "Records dropped by design, such as duplicates.", []string{"role", "node", "reason"}}
	rejectedMetric = metric{"weir_records_rejected_total", "Records that could not be processed.", []string{"role", "node", "reason"}}
	openMetric     = metric{"weir_state_open", "Windows, sessions or keys held at the last commit.", []string{"role", "node", "kind"}}
	checkMetric    = metric{"weir_checks_failed_total", "Times that a check did not hold.", []string{"role", "node", "check", "level"}}
	eventMetric    = metric{"weir_node_events_total", "A component's own counts, such as suspects or files.", []string{"role", "node", "event"}}
	auditMetric    = metric{"weir_audit", "A figure that a script keeps with audit, if it is a number.", []string{"role", "node", "name"}}
)

// A collector reads the figures only when it is scraped.
type collector struct{ fleet *fleet.Fleet }

// Describe sends nothing, since pipelines come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

type emitFunc func(m metric, value float64, labels ...string)

func (c collector) Collect(out chan<- prometheus.Metric) {
	descriptions := map[string]*prometheus.Desc{}
	for _, d := range c.fleet.Describe() {
		collectPipeline(d, func(m metric, value float64, labels ...string) {
			if descriptions[m.name] == nil {
				descriptions[m.name] = prometheus.NewDesc(m.name, m.help, append([]string{"pipeline"}, m.labels...), nil)
			}
			kind := prometheus.GaugeValue
			if strings.HasSuffix(m.name, "_total") {
				kind = prometheus.CounterValue
			}
			// The only error is a label that is not UTF-8.
			if sample, err := prometheus.NewConstMetric(descriptions[m.name], kind, value, append([]string{d.Name}, labels...)...); err == nil {
				out <- sample
			}
		})
	}
}

func collectPipeline(d fleet.Description, emit emitFunc) {
	for _, status := range fleet.Statuses {
		value := 0.0
		if status == d.Status {
			value = 1
		}
		emit(statusMetric, value, string(status))
	}
	// Counters that started from 0 and then jumped to their stored values would seem to have risen by that much.
	if d.Since.IsZero() {
		return
	}
	if d.OpenRejects != nil {
		emit(openRejectsMetric, float64(*d.OpenRejects))
	}
	emit(readMetric, float64(d.Read))
	emit(writtenMetric, float64(d.Written))
	emit(backlogMetric, float64(d.BacklogBytes))
	emit(stateMetric, float64(d.StateBytes))
	emit(commitMetric, d.CommitSeconds)
	if d.HeldBy != "" {
		emit(heldByMetric, 1, d.HeldBy)
	}
	if d.LagSeconds != nil {
		emit(watermarkMetric, float64(d.Watermark.UnixMilli())/1e3)
		emit(lagMetric, *d.LagSeconds)
	}
	for _, p := range d.Partitions {
		emit(phaseMetric, 1, strconv.Itoa(p.Number), string(p.Phase))
		emit(partitionLagMetric, float64(p.Lag), strconv.Itoa(p.Number))
		emit(restoreMetric, float64(p.ToRestore-p.Restored), strconv.Itoa(p.Number))
	}
	for _, c := range d.Connections {
		up, retrying := 1.0, 0.0
		switch c.State {
		case component.Retrying:
			up, retrying = 0, max(d.Taken.Sub(c.Since).Seconds(), 0)
		case component.Connecting:
			up = 0
		}
		emit(upMetric, up, c.Role, c.Name)
		emit(retryingMetric, retrying, c.Role, c.Name)
		if c.Lag != nil {
			emit(inputLagMetric, float64(*c.Lag), c.Role, c.Name)
		}
		if c.Fresh != nil {
			emit(tableAgeMetric, max(d.Taken.Sub(*c.Fresh).Seconds(), 0), c.Role, c.Name)
		}
	}
	for _, node := range d.Nodes {
		collectNode(node, func(m metric, value float64, labels ...string) {
			emit(m, value, append([]string{node.Role, node.Name}, labels...)...)
		})
	}
}

var checkLevels = map[string]string{"failed": "fail", "warned": "warn"}

func collectNode(node monitor.Node, emit emitFunc) {
	each := func(m metric, counts map[string]int64) {
		for name, n := range counts {
			emit(m, float64(n), name)
		}
	}
	emit(inMetric, float64(node.In))
	emit(outMetric, float64(node.Out), "main")
	each(outMetric, node.Sides)
	each(droppedMetric, node.Dropped)
	each(rejectedMetric, node.Rejected)
	each(openMetric, node.Open)
	for name, figure := range node.Audit {
		if value, err := strconv.ParseFloat(string(figure), 64); err == nil {
			emit(auditMetric, value, name)
		}
	}

	// A window's checks start from 0, so that the first failure shows as a rise.
	failures := map[[2]string]int64{}
	for _, check := range node.Checks {
		failures[[2]string{check.Name, check.Level}] = 0
	}
	for name, n := range node.Counts {
		if verb, check, _ := strings.Cut(name, " "); checkLevels[verb] != "" && (node.Kind == "window" || node.Kind == "check") {
			failures[[2]string{check, checkLevels[verb]}] = n
		} else {
			emit(eventMetric, float64(n), name)
		}
	}
	for labels, n := range failures {
		emit(checkMetric, float64(n), labels[:]...)
	}
}
