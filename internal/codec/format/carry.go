package format

import (
	"bytes"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// WithCarried gives a record the members of an object.
func WithCarried(r *record.Record, carried []byte, into *component.Decoded) *record.Record {
	if r.Fault != nil || len(carried) <= len("{}") {
		return r
	}
	own := record.JSON(r.Payload(nil))
	object := append(into.Arena.Buffer(), '{')
	for name, v := range record.JSON(carried).Members() {
		var same record.Value
		if bytes.Contains(own.Bytes(), name.Bytes()) || bytes.IndexByte(own.Bytes(), '\\') >= 0 {
			same = own.Member(name.String())
		}
		if !same.Exists() {
			object = record.AppendMember(object, name, v)
		} else if !bytes.Equal(same.AppendCanonical(nil), v.AppendCanonical(nil)) {
			r.Fault = record.Faultf(record.BadValue, "it has its own %s, and `carry` gives it %s; carry that under another name", name, v.Excerpt())
			return r
		}
	}
	members := bytes.TrimSpace(own.Bytes()[1:])
	if len(members) > len("}") {
		object = record.AppendComma(object)
	}
	built, err := into.Arena.Build(append(object, members...), r)
	if err != nil {
		r.Fault = record.Faultf(record.TooLarge, "with what is carried, %v", err)
		return r
	}
	return built
}
