package http

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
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
			value := header.Get(name)
			if decoded, err := url.PathUnescape(value); err == nil {
				value = decoded
			}
			text(attribute, value)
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

// appendEvent wraps data as a CloudEvent.
func appendEvent(dst []byte, stream, id string, data []byte) []byte {
	dst = append(append(dst, `{"specversion":"1.0","type":"weir.record","source":"urn:weir:`...), stream...)
	dst = append(append(dst, `","id":"`...), id...)
	return append(append(append(dst, `","datacontenttype":"application/json","data":`...), data...), '}')
}
