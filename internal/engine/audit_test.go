package engine_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

func TestStatisticsComeInTheOrderInWhichFilesEnd(t *testing.T) {
	files := map[string]string{}
	spans := map[string][2]int{"a0": {}, "a1": {}, "a2": {0, 90}, "a3": {}, "a4": {90, 100}, "b0": {}, "b1": {0, 20}, "b2": {20, 95}, "b3": {}, "b4": {95, 100}}
	for name, span := range spans {
		var text strings.Builder
		for at := span[0]; at < span[1]; at++ {
			fmt.Fprintf(&text, `{"t":%d}`+"\n", at)
		}
		files[name+".jsonl"] = text.String()
	}
	job := weirtest.Job{Files: files, Pipeline: `
time: {field: t, unit: s}
inputs: [{name: a, file: a*.jsonl}, {name: b, file: b*.jsonl}]
statistics: {file: out/statistics.jsonl}`}
	for _, workers := range []int{1, 2, 4} {
		for _, size := range []int{64, 300, 1 << 16} {
			got := weirtest.NewProject(t, job).Run(context.Background(), engine.Options{Workers: workers, ChunkSize: size})
			var order []string
			for _, match := range regexp.MustCompile(`"file":"(\w+)`).FindAllStringSubmatch(got.Files["statistics.jsonl"], -1) {
				order = append(order, match[1])
			}
			if got.Err != nil || strings.Join(order, " ") != "a0 a1 b0 b1 a2 a3 b2 b3 a4 b4" {
				t.Errorf("%d workers, chunks of %d: got %s, %v", workers, size, order, got.Err)
			}
		}
	}
}
