// Package format keeps the lookup step building until it imports package codec. Do not use it in new code.
package format

import (
	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/codec/format"
)

// Reading is codec.Reading.
type Reading = codec.Reading

// LooseName is format.LooseName.
var LooseName = format.LooseName
