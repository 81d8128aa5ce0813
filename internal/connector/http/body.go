package http

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/weir-stream/weir/internal/record"
)

// A stored message is a record's body. With `idempotency_key`, that follows keyTag and the key with its length.
const keyTag = "\xffkey"

func (c *outputConfig) appendMessage(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	if c.key == nil {
		return c.AppendBody(dst, r)
	}
	const longest = 255
	v := c.key.Get(r)
	key := v.Bytes()
	if v.IsNil() || len(key) == 0 {
		return nil, record.Faultf(record.MissingKey, "%s is missing, and `idempotency_key` needs it", c.key.Name())
	}
	// A receiver would take away outer spaces, and so make two keys one.
	if len(key) > longest || len(bytes.TrimSpace(key)) < len(key) || bytes.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, record.Faultf(record.BadValue, "%s: %s cannot be an Idempotency-Key, which is up to %d printable ASCII characters with no outer spaces", c.key.Name(), v.Excerpt(), longest)
	}
	return c.AppendBody(record.AppendBytes(append(dst, keyTag...), key), r)
}

// readMessage returns an empty key for a message that has none.
func readMessage(stored []byte) (key string, body []byte) {
	rest, hasKey := bytes.CutPrefix(stored, []byte(keyTag))
	if !hasKey {
		return "", stored
	}
	r := record.NewReader(rest)
	return string(r.Bytes()), r.Rest()
}

func (c *outputConfig) contentType() string {
	switch {
	case c.format == "json", c.format == "object":
		return "application/json"
	case c.format == "form":
		return "application/x-www-form-urlencoded"
	case c.format == "cloudevents" && c.batch == 1:
		return "application/cloudevents+json"
	case c.format == "cloudevents":
		return "application/cloudevents-batch+json"
	}
	return c.batcher.MediaType()
}

// body returns that of a request with a stream's messages from first on.
func (c *outputConfig) body(stream string, first uint64, messages [][]byte) []byte {
	bodies := make([][]byte, len(messages))
	for i, message := range messages {
		id, body := readMessage(message)
		if c.format == "cloudevents" {
			body = event(stream, cmp.Or(id, strconv.FormatUint(first+uint64(i), 10)), body)
		}
		bodies[i] = body
	}
	switch {
	case c.format == "object", c.format == "cloudevents" && c.batch == 1:
		return bodies[0]
	case c.format == "form":
		return appendForm(nil, "", record.JSON(bodies[0]))
	case c.format == "json", c.format == "cloudevents":
		return slices.Concat([]byte{'['}, bytes.Join(bodies, []byte{','}), []byte{']'})
	}
	return c.batcher.AppendBatch(nil, bodies)
}

// appendForm names what is nested as most servers read it, like payload[value] and items[0]. It leaves out nulls.
func appendForm(dst []byte, name string, v record.Value) []byte {
	switch v.Kind() {
	case record.KindNull:
	case record.KindObject:
		for member, value := range v.Members() {
			if name == "" {
				dst = appendForm(dst, member.String(), value)
			} else {
				dst = appendForm(dst, name+"["+member.String()+"]", value)
			}
		}
	case record.KindArray:
		index := 0
		for element := range v.Elements() {
			dst = appendForm(dst, name+"["+strconv.Itoa(index)+"]", element)
			index++
		}
	default:
		if len(dst) > 0 {
			dst = append(dst, '&')
		}
		dst = append(dst, url.QueryEscape(name)+"="+url.QueryEscape(v.String())...)
	}
	return dst
}
