package typed

import (
	"os"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-stream/weir/internal/component"
)

// SchemaSetting declares `schema`, which several formats share.
func SchemaSetting(into *[]component.Text, doc string) component.Setting {
	return component.Setting{Name: "schema", Into: into, Doc: doc}
}

// SchemaPath resolves a path from the pipeline's folder, even for an input or output whose own path is from the command line.
func SchemaPath(b *component.Build, path string) string {
	home := *b
	home.Dir = b.Home
	return home.Path(path)
}

// ReadSchema returns the text of a file that `schema` names or imports.
func ReadSchema(b *component.Build, name component.Text) (string, error) {
	path := SchemaPath(b, name.Value)
	text, err := os.ReadFile(path)
	if err != nil {
		return "", name.At.Errorf("cannot read the schema: %v", err)
	}
	if b.Files != nil {
		b.Files.Reads(path, name.At)
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return string(text), err
}

// LeftOut has the summary name the fields that an output's schema has no place for. It serves all workers.
type LeftOut struct {
	// Warn may be nil.
	Warn func(format string, args ...any)

	mu    sync.Mutex
	named map[string]bool
}

// Note takes a field's name.
func (l *LeftOut) Note(name []byte) {
	const most = 20
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Warn == nil || l.named[string(name)] || len(l.named) == most {
		return
	}
	if l.named == nil {
		l.named = map[string]bool{}
	}
	l.named[string(name)] = true
	l.Warn("the field %s is not in the output's schema, so it was left out", string(name))
}
