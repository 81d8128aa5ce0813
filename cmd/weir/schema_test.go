package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/reference"
)

// editor returns a function that validates YAML by `weir schema`, with none of Weir's own code.
func editor(t *testing.T) func(text string) error {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("weir.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(must(weirIn(".", "schema").Output()))))); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile("weir.json"))
	return func(text string) error {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		return schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(document))))))
	}
}

func TestTheSchemaTakesEveryExample(t *testing.T) {
	validate, pipelines := editor(t), pipelinesInTheManual()
	for _, pattern := range []string{"examples/*/pipeline.yaml", "bench/soak/*.yaml", "bench/workloads/*/*.yaml"} {
		for _, path := range must(filepath.Glob(filepath.Join(repository, pattern))) {
			pipelines[path] = string(must(os.ReadFile(path)))
		}
	}
	for name, text := range pipelines {
		if err := validate(text); err != nil {
			t.Errorf("%s: %.500v", name, err)
		}
	}
}

func TestTheSchemaRefusesMisspellings(t *testing.T) {
	validate := editor(t)
	for right, wrong := range map[string]string{
		"steps: []":                                      "setps: []",
		"steps: [{dedup: id}]":                           "steps: [{dedupe: id}]",
		"steps: [{dedup: id, from: a}]":                  "steps: [{dedup: id, form: a}]",
		"time: {field: at, unit: ms}":                    "time: {field: at, unit: sm}",
		"outputs: [{file: {path: a, roll: {count: 1}}}]": "outputs: [{file: {path: a, roll: {cuont: 1}}}]",
	} {
		if err := validate(right); err != nil || validate(wrong) == nil {
			t.Errorf("%s should pass (%v), and %s fail", right, err, wrong)
		}
	}
	tried := 0
	for _, topic := range reference.Topics(builtin.Registry()) {
		for _, setting := range topic.Settings {
			if wrong := strings.Replace(topic.Example, setting.Name+": ", setting.Name+"x: ", 1); wrong != topic.Example {
				tried++
				if validate(wrong) == nil {
					t.Errorf("this passes:\n%s", wrong)
				}
			}
		}
	}
	if tried < 40 {
		t.Errorf("only %d misspellings were tried", tried)
	}
}
