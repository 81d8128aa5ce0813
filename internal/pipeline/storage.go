package pipeline

import (
	"cmp"
	"log/slog"
	"os"

	"github.com/weir-stream/weir/internal/component"
)

func (b *builder) buildStorage(doc *document) (err error) {
	b.files.Storage = map[string]component.Storage{}
	for i, spec := range doc.kinds {
		e := kindEntry(spec.Kind)
		e.settings, e.dir = cmp.Or(doc.storage[i], e.settings), b.Dir
		e.at = e.settings.At
		if b.files.Storage[spec.Kind], _, err = buildComponent(spec, e, b.context(e, component.Timing{})); err != nil {
			return err
		}
	}
	return nil
}

// Places returns the means to reach paths on servers, with a pipeline's settings for them or, if root is nil, the defaults.
// Nothing else of the pipeline is built.
func Places(root *component.Node, options Options) (*component.Build, error) {
	doc := newDocument(options.Registry)
	for i := 0; root != nil && i < len(doc.kinds); i++ {
		if settings := root.Get(doc.kinds[i].Kind); settings != nil {
			var err error
			if doc.storage[i], err = expandEnv(settings, os.LookupEnv); err != nil {
				return nil, err
			}
		}
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	b := &builder{Options: options, pipeline: new(Pipeline)}
	return &component.Build{Files: &b.files, Log: b.Log}, b.buildStorage(doc)
}
