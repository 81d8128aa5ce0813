// Package format is the contract between the formats and package codec, through which
// connectors use them. It also has what formats share: looking at the start of an input,
// cutting a stream into chunks, and finding a position in it again.
package format

import "github.com/weir-stream/weir/internal/component"

// A Spec declares a format.
type Spec struct {
	// Name is the value of `format`.
	Name string
	// Extensions, in lower case and with their dot, choose it for a file.
	Extensions []string
	// Magic lists how its files start. That chooses it whatever a file's name.
	Magic []string
	// Binary keeps its input from being converted to UTF-8, and from being taken to have lines.
	Binary bool

	// Each of these returns new settings for one use of the format, and is nil if it has no such use.
	ReadFiles     func() FileReader
	WriteFiles    func() FileWriter
	ReadMessages  func() MessageReader
	WriteMessages func() MessageWriter
}

// A Config is a format's own settings, which stand beside the connector's.
// Formats that declare the same name share its value, so they must give it the same type.
type Config interface {
	component.Config
	// Prepare checks the settings. An input that names no format prepares all that its files could have.
	Prepare(Setup) error
}

// Setup is what a format may know of the input or output that uses it.
type Setup struct {
	*component.Build
	// Named says that `format` names this one.
	Named bool
	// Extension is that of an output's file, before any for compression.
	Extension string
	Channel
}

// A Channel is what an input's or output's messages travel by.
type Channel struct {
	IsMQTT bool
	// KafkaTopic is the one that an output writes.
	KafkaTopic string
}

// NoSettings is the Config of a format that has none.
type NoSettings struct{}

// Settings declares nothing.
func (NoSettings) Settings() []component.Setting { return nil }

// Prepare does nothing.
func (NoSettings) Prepare(Setup) error { return nil }
