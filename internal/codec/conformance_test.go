package codec_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// sharedFiles returns, by path, files of a public suite that is kept beside the repository.
func sharedFiles(t *testing.T, pattern string) map[string]string {
	paths, _ := filepath.Glob(filepath.Join("..", "..", "..", "shared", "data", pattern))
	if len(paths) == 0 {
		t.Skip("needs the public test suites in ../shared/data")
	}
	files := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(path)] = string(text)
	}
	return files
}

func TestCSVSpectrum(t *testing.T) {
	expected := sharedFiles(t, "csv-spectrum/json/*.json")
	for name, text := range sharedFiles(t, "csv-spectrum/csvs/*.csv") {
		var want, got []map[string]any
		if err := json.Unmarshal([]byte(expected[strings.TrimSuffix(name, ".csv")+".json"]), &want); err != nil {
			t.Fatal(err)
		}
		rows, err := input{name: name}.readAnyhow(t, text)
		for _, r := range rows {
			object, _ := decodeObject(r.text)
			for column, v := range object {
				object[column] = fmt.Sprint(v) // the suite has only text
			}
			got = append(got, object)
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %s", name, spell(rows, err))
		}
	}
}

func TestJSONTestSuite(t *testing.T) {
	for name, value := range sharedFiles(t, "jsontestsuite/*.json") {
		for _, settings := range []string{"format: json", "format: jsonl"} {
			text := `{"v":` + value + "}"
			if settings == "format: jsonl" && name[0] == 'y' {
				text = strings.ReplaceAll(text, "\n", " ")
			}
			rows, err := input{"in", settings, []string{"v"}}.readAnyhow(t, text)
			accepted, isValid := err == nil && len(rows) == 1 && rows[0].fault == nil, name[0] == 'y'
			if accepted != (isValid || strings.HasPrefix(name, "n_number") && nonNumber.MatchString(value)) {
				t.Errorf("%s, %s: got %s", name, settings, spell(rows, err))
			}
		}
	}
}
