// Package dialect recognises other systems' files and translates them into pipelines.
package dialect

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/dialect/normalizer"
	"github.com/weir-stream/weir/internal/dialect/streamdaq"
	"github.com/weir-stream/weir/internal/dialect/teda"
	"github.com/weir-stream/weir/internal/pipeline"
)

// Options are what a file does not say.
type Options struct {
	// Brokers, if any, replace those of every Kafka input and output.
	Brokers []string
	// OneOutput says that one file is to stand for all the outputs.
	OneOutput bool
	// Extensions may be nil.
	Extensions *streamdaq.Extensions
}

// Read returns the pipeline that a file holds or stands for. Its paths are relative to the file.
func Read(path string, text []byte, options Options) (*draft.Translation, error) {
	t, err := translate(path, text, options)
	if err == nil && options.OneOutput && len(t.SinkTopics) > 1 {
		return nil, component.Usagef("%s writes to the topics %s, and -o can stand for only one; use --topics DIR", path, strings.Join(t.SinkTopics, ", "))
	}
	if err == nil && len(options.Brokers) > 0 && !setBrokers(t.Pipeline, options.Brokers) {
		t.Notes = append(t.Notes, path+": --brokers has no effect: nothing here uses Kafka")
	}
	return t, err
}

func translate(path string, text []byte, options Options) (t *draft.Translation, err error) {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".py" || extension == ".ipynb" {
		return nil, component.Usagef("%s is Python, which Weir does not run; a streamdaq task can be written as a pipeline, "+
			"as docs/migrating-streamdaq.md shows under \"Tasks written in Python\"", path)
	}
	var root *component.Node
	if strings.EqualFold(filepath.Ext(path), ".cfg") {
		t, err = teda.Translate(path, text)
	} else if root, err = pipeline.ParseYAML(path, text); err != nil {
		return nil, err
	} else if streamdaq.Recognises(root) {
		return streamdaq.Translate(root, streamdaq.Options{Dir: filepath.Dir(path), Extensions: options.Extensions})
	} else if normalizer.Recognises(root) {
		t, err = normalizer.Translate(root)
	} else {
		t = &draft.Translation{Pipeline: root}
	}
	if err == nil && options.Extensions != nil {
		t.Notes = append(t.Notes, path+": --files has no effect: extensions are for streamdaq tasks")
	}
	return t, err
}

// setBrokers reports whether the pipeline has a Kafka input or output.
func setBrokers(root *component.Node, brokers []string) (found bool) {
	for _, section := range root.Entries {
		for _, entry := range section.Value.List() {
			kafka := entry.Get("kafka")
			if kafka == nil {
				continue
			}
			found = true
			if kafka.Kind != component.MapNode {
				*kafka = *draft.Map(kafka.At, "topic", new(*kafka))
			}
			others := slices.DeleteFunc(kafka.Entries, func(e component.Entry[*component.Node]) bool { return e.Name == "brokers" })
			kafka.Entries = append(others, draft.Map(kafka.At, "brokers", draft.OneOrList(brokers)).Entries...)
		}
	}
	return found
}
