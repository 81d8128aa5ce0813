package component

import "github.com/weir-stream/weir/internal/record"

// A Subscription says what an input takes from a broker, so that files can stand for its topics.
type Subscription struct {
	Includes func(topic string) bool
	// Unpack turns a chunk's messages into the input's records. Each has $meta.topic, if that is known.
	Unpack func(*Decoded)
}

// A Partitioning says that a field's text decides each record's partition.
type Partitioning struct {
	// Field is the field's label, and Partitioner names the function Of.
	Field, Partitioner string
	Of                 func(text []byte, partitions int) int
}

func (p *Partitioning) String() string { return p.Field + " (" + p.Partitioner + ")" }

// A Publication says what an output gives to a broker, so that a file can stand for its topic.
type Publication struct {
	Topic string
	// Key gives each message's key. If it is nil, the record's own is used.
	Key *record.Field
}
