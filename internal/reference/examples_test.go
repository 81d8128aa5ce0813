package reference_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/pipeline"
)

var (
	yamlBlock  = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	isPipeline = regexp.MustCompile(`(?m)^(time|inputs|steps|outputs):`)
	// An example may name a table or a script that is not there.
	missingFile = regexp.MustCompile(`no such file|cannot find|cannot read|Could not resolve`)
)

// The reference pages hold every declaration's example.
func TestEveryPipelineInTheDocsLoads(t *testing.T) {
	checked := 0
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/reference/*.md"} {
		pages, _ := filepath.Glob(filepath.Join("..", "..", pattern))
		for _, page := range pages {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			for _, block := range yamlBlock.FindAllSubmatch(text, -1) {
				if !isPipeline.Match(block[1]) || strings.Contains(string(block[1]), "\ntests:") {
					continue
				}
				checked++
				root, err := pipeline.ParseYAML(page, block[1])
				if err == nil {
					anyVariable := func(string) (string, bool) { return "value", true }
					_, err = pipeline.Build(root, pipeline.Options{Registry: builtin.Registry(), Dir: t.TempDir(), LookupEnv: anyVariable})
				}
				if err != nil && !missingFile.MatchString(err.Error()) {
					t.Errorf("%v\n%s", err, block[1])
				}
			}
		}
	}
	if checked < len(builtin.Registry().Steps) {
		t.Errorf("only %d pipelines were found", checked)
	}
}
