package component

import "github.com/weir-stream/weir/internal/record"

// A Subscription says what an input takes from a broker, so that files can stand for its topics.
type Subscription struct {
	Includes func(topic string) bool
	// Unpack turns a chunk's messages into the input's records. Each has $meta.topic, if that is known.
	Unpack func(*Decoded)
}

// A Publication says what an output gives to a broker, so that a file can stand for its topic.
type Publication struct {
	Topic string
	// Key gives each message's key. If it is nil, the record's own is used.
	Key *record.Field
}
