package live

import (
	"bytes"

	"github.com/weir-stream/weir/internal/record"
)

// TopicOrigin returns the origin of a topic's records. more is further members of its metadata, each after a comma.
func TopicOrigin(source, topic, more string) *record.Origin {
	meta := record.AppendQuoted([]byte(`{"topic":`), bytes.ToValidUTF8([]byte(topic), []byte("\ufffd")))
	return &record.Origin{Source: source, Meta: append(append(meta, more...), '}')}
}
