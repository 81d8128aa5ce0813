package lookup

import (
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/storage"
)

// A source is the setting `table`: a file, or one kind of server.
type source struct {
	at      component.Position
	file    component.Text
	servers []*serverChoice
	// query is that of a server that takes one.
	query string
}

// A serverChoice holds the settings of one kind of server, if they were given.
type serverChoice struct {
	spec    component.Spec[component.RowSource]
	builder component.Builder[component.RowSource]
}

func newSource(kinds []component.Spec[component.RowSource]) (s source) {
	for _, spec := range kinds {
		s.servers = append(s.servers, &serverChoice{spec: spec})
	}
	return s
}

func (s *source) Settings() []component.Setting {
	settings := []component.Setting{{Name: "file", Into: &s.file, Main: true, Doc: "A file, on this machine or [on a server](../remote-files.md)."}}
	for _, server := range s.servers {
		settings = append(settings, component.Setting{Name: server.spec.Kind, Into: server, Doc: server.spec.Summary})
	}
	return settings
}

func (s *source) Describe() component.Type { return component.Type{Settings: s.Settings()} }

func (s *source) DecodeNode(n *component.Node, schema *record.Schema) error {
	s.at = n.At
	if err := component.Decode(n, s, schema); err != nil {
		return err
	}
	for _, entry := range n.Entries {
		if query := entry.Value.Get("query"); query != nil {
			s.query = query.Text
		}
	}
	if len(n.Entries) > 1 || s.file.Value == "" && s.chosen() == nil {
		kinds := []string{"a file"}
		for _, server := range s.servers {
			kinds = append(kinds, "{"+server.spec.Kind+": ...}")
		}
		return n.At.Errorf("`table` takes one of: %s", strings.Join(kinds, ", "))
	}
	return nil
}

func (s *source) chosen() *serverChoice {
	for _, server := range s.servers {
		if server.builder != nil {
			return server
		}
	}
	return nil
}

func (c *serverChoice) Describe() component.Type {
	return component.Type{Settings: c.spec.New().Settings()}
}

func (c *serverChoice) DecodeNode(n *component.Node, schema *record.Schema) error {
	c.builder = c.spec.New()
	return component.Decode(n, c.builder, schema)
}

// locate settles where the table is. It returns nil for a file on this machine.
func (c *config) locate(b *component.Build) (*component.RowSource, error) {
	if server := c.source.chosen(); server != nil {
		rows, err := server.builder.Build(b)
		c.name = rows.Name
		return &rows, err
	}
	c.name, c.file = c.source.file.Value, b.Location(c.source.file.Value)
	b.Files.Reads(c.file, c.source.at)
	if !storage.IsRemote(c.file) {
		return nil, nil
	}
	return new(remoteFileSource(c.file, b.Files)), nil
}
