package format

import "github.com/weir-stream/weir/internal/record"

// Translated returns the record for a JSON object that a format has made of source, by appending to arena.Buffer.
// If the object is past a limit, it is source that is rejected.
func Translated(object, source []byte, arena *record.Arena, origin *record.Origin, line int64) *record.Record {
	r, err := arena.Build(object, &record.Record{Origin: origin, Line: line})
	if err != nil {
		return arena.Unparsed(source, record.Faultf(record.TooLarge, "%v", err), origin, line)
	}
	return r
}
