// Package builtin lists the components that Weir comes with.
package builtin

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/files"
	"github.com/weir-stream/weir/internal/connector/filesink"
	"github.com/weir-stream/weir/internal/connector/folder"
	"github.com/weir-stream/weir/internal/connector/http"
	"github.com/weir-stream/weir/internal/connector/kafka"
	"github.com/weir-stream/weir/internal/connector/mqtt"
	"github.com/weir-stream/weir/internal/connector/postgres"
	"github.com/weir-stream/weir/internal/step/check"
	"github.com/weir-stream/weir/internal/step/dedup"
	"github.com/weir-stream/weir/internal/step/diff"
	"github.com/weir-stream/weir/internal/step/explode"
	"github.com/weir-stream/weir/internal/step/filter"
	"github.com/weir-stream/weir/internal/step/group"
	"github.com/weir-stream/weir/internal/step/join"
	"github.com/weir-stream/weir/internal/step/jq"
	"github.com/weir-stream/weir/internal/step/lookup"
	"github.com/weir-stream/weir/internal/step/order"
	"github.com/weir-stream/weir/internal/step/resample"
	"github.com/weir-stream/weir/internal/step/reshape"
	"github.com/weir-stream/weir/internal/step/retime"
	"github.com/weir-stream/weir/internal/step/sample"
	"github.com/weir-stream/weir/internal/step/script"
	"github.com/weir-stream/weir/internal/step/spread"
	"github.com/weir-stream/weir/internal/step/window"
	"github.com/weir-stream/weir/internal/storage/s3"
	"github.com/weir-stream/weir/internal/storage/sftp"
)

// Registry returns a new registry of them, in the order of the reference pages.
func Registry() *component.Registry {
	return &component.Registry{
		Inputs: []component.Spec[component.Input]{
			files.Input,
			folder.Input,
			files.Stdin,
			kafka.Input,
			mqtt.Input,
			http.Input,
			postgres.Input,
		},
		Steps: []component.Spec[component.Step]{
			filter.Spec,
			reshape.Set,
			reshape.Keep,
			reshape.Drop,
			reshape.Rename,
			explode.Spec,
			jq.Spec,
			retime.Spec,
			group.Spec,
			lookup.Spec(postgres.Table, kafka.Table),
			join.Spec,
			order.Spec,
			dedup.Spec,
			diff.Spec,
			spread.Spec,
			resample.Spec,
			check.Spec,
			window.Spec,
			script.Spec,
			sample.Spec,
		},
		Outputs: []component.Spec[component.Output]{
			filesink.Output,
			filesink.Stdout,
			kafka.Output,
			mqtt.Output,
			http.Output,
			postgres.Output,
		},
		Storage: []component.Spec[component.Storage]{
			s3.Spec,
			sftp.Spec,
		},
	}
}
