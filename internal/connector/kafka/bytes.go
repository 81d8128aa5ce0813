package kafka

import (
	"encoding/base64"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/record"
)

// Keys and header values are bytes. Those that are not UTF-8 travel through a
// pipeline as {"base64": "..."}, and are written as they were read.

func appendAsJSON(dst, raw []byte) []byte {
	switch {
	case raw == nil:
		return append(dst, "null"...)
	case utf8.Valid(raw):
		return record.AppendQuoted(dst, raw)
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, `{"base64":"`...), raw), `"}`...)
}

// bytesOf is the reverse of appendAsJSON. Values other than text are written as JSON.
func bytesOf(v record.Value) []byte {
	switch {
	case v.IsNil():
		return nil
	case v.Kind() == record.KindObject && v.Len() == 1 && v.Member("base64").Kind() == record.KindText:
		if raw, err := base64.StdEncoding.AppendDecode([]byte{}, v.Member("base64").Bytes()); err == nil {
			return raw
		}
	}
	if raw := v.Bytes(); raw != nil {
		return raw
	}
	return []byte{}
}

// appendHeaders adds the member `headers`, if there are any, to an unfinished object.
func appendHeaders(object []byte, headers []kgo.RecordHeader) []byte {
	if len(headers) == 0 {
		return object
	}
	object = append(record.AppendName(object, "headers"), '{')
	for _, header := range headers {
		object = appendAsJSON(record.AppendName(object, strings.ToValidUTF8(header.Key, "\ufffd")), header.Value)
	}
	return append(object, '}')
}

// extraOf gives a message's key and metadata as JSON, in the arena's memory.
func extraOf(message *kgo.Record, arena *record.Arena) record.Extra {
	text := arena.Buffer()
	if message.Key != nil {
		text = appendAsJSON(text, message.Key)
	}
	keyEnd := len(text)
	text = strconv.AppendInt(append(text, `{"offset":`...), message.Offset, 10)
	text = strconv.AppendInt(append(text, `,"timestamp":`...), message.Timestamp.UnixMilli(), 10)
	if message.Value == nil {
		text = append(text, `,"tombstone":true`...)
	}
	text = append(appendHeaders(text, message.Headers), '}')
	arena.Keep(text)
	extra := record.Extra{Meta: text[keyEnd:len(text):len(text)]}
	if keyEnd > 0 {
		extra.Key = text[:keyEnd:keyEnd]
	}
	return extra
}
