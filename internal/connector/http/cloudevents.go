package http

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/record"
)

// structuredEvent rewrites a CloudEvent in binary mode, whose attributes are
// headers, as the JSON object that it would be in structured mode.
func structuredEvent(header http.Header, mediaType string, data []byte) ([]byte, *answer) {
	event := []byte{'{'}
	text := func(name, value string) {
		event = record.Text(strings.ToValidUTF8(value, "\ufffd")).AppendJSON(record.AppendName(event, name))
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if attribute, ok := strings.CutPrefix(strings.ToLower(name), "ce-"); ok {
			text(attribute, attributeOf(header.Get(name)))
		}
	}
	if mediaType != "" {
		text("datacontenttype", header.Get("Content-Type"))
	}
	switch isJSON := strings.HasSuffix(mediaType, "json"); {
	case len(data) == 0:
	case (isJSON || mediaType == "") && json.Valid(data):
		event = append(record.AppendName(event, "data"), bytes.TrimSpace(data)...)
	case isJSON:
		return nil, refusal(http.StatusBadRequest, "the event's data is not the JSON that its Content-Type says")
	case utf8.Valid(data) && (strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "xml")):
		text("data", string(data))
	default:
		text("data_base64", base64.StdEncoding.EncodeToString(data))
	}
	return append(event, '}'), nil
}

// attributeOf reads a header's value, which may be in quotes and is percent-encoded.
func attributeOf(value string) string {
	// A media type's parameter has the same rules for quotes.
	if _, parameters, err := mime.ParseMediaType("x; value=" + value); err == nil && strings.HasPrefix(value, `"`) && len(parameters) == 1 {
		value = parameters["value"]
	}
	if decoded, err := url.PathUnescape(value); err == nil {
		return decoded
	}
	return value
}

// event wraps data as a CloudEvent.
func event(stream, id string, data []byte) []byte {
	text := append(make([]byte, 0, len(data)+160), `{"specversion":"1.0","type":"weir.record","source":"urn:weir:`...)
	text = record.Text(id).AppendJSON(append(append(text, stream...), `","id":`...))
	return append(append(append(text, `,"datacontenttype":"application/json","data":`...), data...), '}')
}
