// Package codec turns bytes into records and back, for every connector. It holds the
// list of formats, chooses among them, and deals with compression and text encodings.
package codec

import (
	"path/filepath"
	"strings"

	"github.com/weir-stream/weir/internal/codec/asn1"
	"github.com/weir-stream/weir/internal/codec/avro"
	"github.com/weir-stream/weir/internal/codec/csv"
	"github.com/weir-stream/weir/internal/codec/evb"
	"github.com/weir-stream/weir/internal/codec/fixed"
	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/influx"
	"github.com/weir-stream/weir/internal/codec/json"
	"github.com/weir-stream/weir/internal/codec/parquet"
	"github.com/weir-stream/weir/internal/codec/protobuf"
	"github.com/weir-stream/weir/internal/codec/rejects"
	"github.com/weir-stream/weir/internal/codec/sparkplug"
	"github.com/weir-stream/weir/internal/codec/text"
	"github.com/weir-stream/weir/internal/codec/xlsx"
	"github.com/weir-stream/weir/internal/codec/xml"
)

// formats is the registry. The first that has some use is the default for it.
var formats = []*format.Spec{
	&json.Lines,
	&json.Documents,
	&csv.Spec,
	&fixed.Spec,
	&text.Spec,
	&parquet.Spec,
	&xlsx.Spec,
	&xml.Spec,
	&asn1.Spec,
	&avro.Spec,
	&protobuf.Spec,
	&influx.Spec,
	&sparkplug.Spec,
	&evb.Spec,
	&rejects.Spec,
}

// extensions returns what a file's name says: the extension of its content, in
// lower case, and its compression.
func extensions(name string) (content, compression string) {
	name = strings.ToLower(name)
	if compression = compressionByExtension[filepath.Ext(name)]; compression != "" {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return filepath.Ext(name), compression
}
