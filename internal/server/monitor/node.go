package monitor

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A Node is an input, step or output.
type Node struct {
	engine.Figures
	Role    string   `json:"role" enum:"input,step,output"`
	From    []string `json:"from,omitempty" doc:"The streams that feed it."`
	Streams []string `json:"streams,omitempty" doc:"Its streams, any of which can be tailed."`
	Place   string   `json:"place,omitempty" doc:"The path, topic, table or address of an input or output."`
	Archive string   `json:"archive,omitempty" doc:"Where a folder's files go once they are read."`
	Keyed   bool     `json:"keyed,omitempty" doc:"It holds state."`
	Key     []string `json:"key,omitempty" doc:"The fields of its key."`
	Checks  []Check  `json:"checks,omitempty"`
}

// A Check is one of a step's checks.
type Check struct {
	Name  string `json:"name"`
	Rule  string `json:"rule"`
	Level string `json:"level" enum:"warn,fail" doc:"What it is when it does not hold."`
}

// Nodes describes a plan, with no counts.
func Nodes(plan *pipeline.Pipeline) (nodes []Node) {
	named := func(name, kind string) engine.Figures {
		return engine.Figures{Name: name, Kind: kind, Dropped: map[string]int64{}, Rejected: map[string]int64{}}
	}
	for _, input := range plan.Inputs {
		node := Node{Figures: named(input.Name, input.Kind), Role: "input", Streams: []string{input.Name}, Place: placeOf(input.Settings)}
		if input.Kind == "folder" {
			node.Archive = archiveOf(input.Settings)
		}
		nodes = append(nodes, node)
	}
	for i, step := range plan.Steps {
		node := Node{Figures: named(step.Name, step.Kind), Role: "step", From: sources(plan, step.From), Streams: streamsOf(step), Checks: checksOf(step)}
		if step.Keyed != nil {
			node.Keyed, node.Key = true, step.Keyed.KeyNames
		}
		// A dedup's key ends with the group, which only a `group` step gives.
		if step.Kind == "dedup" && !slices.ContainsFunc(plan.Steps[:i], func(s pipeline.Step) bool { return s.Groups }) {
			node.Key = node.Key[:max(len(node.Key)-1, 0)]
		}
		nodes = append(nodes, node)
	}
	names := namesakes{}
	for _, output := range plan.Outputs {
		figures := named(names.number(output.Name), output.Kind)
		nodes = append(nodes, Node{Figures: figures, Role: "output", From: sources(plan, output.From), Place: placeOf(output.Settings)})
	}
	return nodes
}

// namesakes tells apart outputs that share a name.
type namesakes map[string]int

func (n namesakes) number(name string) string {
	n[name]++
	if n[name] == 1 {
		return name
	}
	return name + "#" + strconv.Itoa(n[name])
}

// Streams names all that can be tailed.
func Streams(nodes []Node) (names []string) {
	for _, node := range nodes {
		names = append(names, node.Streams...)
	}
	return append(names, engine.RejectsStream)
}

func streamsOf(step pipeline.Step) (names []string) {
	for side := range component.Side(len(step.Sides) + 1) {
		if step.Unused[side] == "" {
			names = append(names, streamName(step, side))
		}
	}
	return names
}

func streamName(step pipeline.Step, side component.Side) string {
	if side == component.Main {
		return step.Name
	}
	return step.Name + "." + step.Sides[side-1]
}

func sources(plan *pipeline.Pipeline, from pipeline.From) (names []string) {
	for _, input := range from.Inputs {
		names = append(names, plan.Inputs[input].Name)
	}
	for _, stream := range from.Streams {
		names = append(names, streamName(plan.Steps[stream.Step], stream.Side))
	}
	return names
}

// Texts returns a setting that is text or a list of texts, if it was given.
func Texts(settings *component.Node, name string) (texts []string) {
	if settings == nil || settings.Get(name) == nil {
		return nil
	}
	for _, item := range settings.Get(name).List() {
		texts = append(texts, item.Text)
	}
	return texts
}

func placeOf(settings *component.Node) string {
	for _, name := range []string{"listen", "path", "topic", "table"} {
		if texts := Texts(settings, name); len(texts) > 0 {
			for i, text := range texts {
				texts[i] = withoutUser(text)
			}
			return strings.Join(texts, ", ")
		}
	}
	// The rest of a URL may be a password.
	if address, err := url.Parse(strings.Join(Texts(settings, "url"), "")); err == nil {
		return address.Host
	}
	return ""
}

func withoutUser(place string) string {
	scheme, rest, isRemote := strings.Cut(place, "://")
	if at := strings.LastIndexByte(rest, '@'); isRemote && at >= 0 {
		return scheme + "://" + rest[at+1:]
	}
	return place
}

// LeavesFiles reports whether a folder input with some settings moves no files.
func LeavesFiles(settings *component.Node) bool {
	return strings.EqualFold(strings.Join(Texts(settings, "leave"), ""), "true")
}

func archiveOf(settings *component.Node) string {
	if LeavesFiles(settings) {
		return ""
	}
	if named := Texts(settings, "archive"); len(named) > 0 {
		return withoutUser(named[0])
	}
	if place := placeOf(settings); strings.Contains(place, "://") {
		return strings.TrimSuffix(place, "/") + "/archive"
	}
	return path.Join(placeOf(settings), "archive")
}

func checksOf(step pipeline.Step) (checks []Check) {
	if step.Kind != windowKind {
		return nil
	}
	written := record.JSON(step.Saved.Settings).Member("checks")
	if written.Kind() != record.KindObject {
		return nil
	}
	for name, rule := range written.Members() {
		check := Check{Name: name.String(), Rule: rule.String(), Level: expr.Fail.String()}
		if rule.Kind() == record.KindObject {
			for setting, text := range rule.Members() {
				if setting.String() != "clear" {
					check.Rule = text.String()
				}
				if setting.String() == expr.Warn.String() {
					check.Level = expr.Warn.String()
				}
			}
		}
		checks = append(checks, check)
	}
	return checks
}
