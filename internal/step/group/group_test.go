package group_test

import (
	"context"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

var files = map[string]string{
	"in_north_1.jsonl": `{"g":"south"}` + "\n" + `{"g":"01"}` + "\n" + `{"g":2}` + "\n",
	"input.jsonl":      `{}` + "\n" + `{"g":"07"}` + "\n",
	"groups.cfg":       "\ufeff# id, chains, records\r\n\"north\", 1, 1000\r\n\r\nsouth,4,99999999999999999999 # busy\r\n\"default\",1,5\r\n",
	"numbered.cfg":     "\"x\",1,1\n\"x\",1,1\n\"\",1,1\n",
	"saved.cfg":        "north;1;10;\rsouth\t1\t10\r\"default\",\"1\",\"5\"\r",
	"titled.cfg":       "Groups for March\n\nnorth,1,1\n",
	"bad.cfg":          "\"north\",1,1\n\"south\",many\n",
}

func job(settings string) weirtest.Job {
	return weirtest.Job{Files: files, Pipeline: "steps: [group: " + settings + ", set: {is: $meta.group}, keep: is]"}
}

func TestVariants(t *testing.T) {
	for settings, want := range map[string]string{
		`{}`:                          "00 00 00 00 00",
		`g`:                           "south 01 2 00 07",
		`{by: g, groups: groups.cfg}`: "south south default north",
		`{by: g, groups: groups.cfg, unknown: default}`:                      "south south default north default",
		`{by: g, pattern: '(.+)', groups: groups.cfg, unknown: default}`:     "south default default north default",
		`{by: g, groups: saved.cfg}`:                                         "south south default north",
		`{by: g, groups: numbered.cfg}`:                                      "01 02 x",
		`{by: g, groups: [a, b, "01"]}`:                                      "01 01 a",
		`{by: $meta.file, pattern: '^in_([a-z]+)_', groups: groups.cfg}`:     "north north north default default",
		`{by: 'capture($meta.file, "_(n.*)_")', groups: [elsewhere, north]}`: "north north north elsewhere elsewhere",
	} {
		got := weirtest.Run(t, job(settings))
		groups := strings.Fields(strings.NewReplacer(`{"is":"`, "", `"}`, "").Replace(got.Main()))
		if strings.Join(groups, " ") != want || len(groups)+strings.Count(got.Rejects(), "unknown_group") != 5 {
			t.Errorf("%s: got %q and %s, want %s", settings, groups, got.Rejects(), want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for settings, want := range map[string]string{
		`{by: g, groups: bad.cfg}`:                   "bad.cfg:2: write a group as",
		`{by: g, groups: titled.cfg}`:                "titled.cfg:1: this could be a title",
		`{by: g, groups: north}`:                     "cannot read the groups",
		`{by: g, groups: [a, a]}`:                    "a name of its own",
		`{by: g, pattern: abc}`:                      "brackets around",
		`{by: g, groups: groups.cfg, unknown: stop}`: `input.jsonl:2: "07" is not a group`,
	} {
		if err := weirtest.NewProject(t, job(settings)).Run(context.Background(), engine.Options{}).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}

func TestExpectedCountsNeverLimitDedup(t *testing.T) {
	var input strings.Builder
	for i := range 1200 {
		input.WriteString(`{"g":` + string(rune('0'+i%2)) + `,"id":"` + string(rune('一'+i/2%250)) + `"}` + "\n")
	}
	for _, expected := range []string{"3", "5000"} {
		got := weirtest.SameEverywhere(t, weirtest.Job{
			Pipeline: "steps: [group: {by: g, groups: groups.cfg}, dedup: id]",
			Files:    map[string]string{"in.jsonl": input.String(), "groups.cfg": "a,1," + expected + "\nb,1,1\n"},
		}, 1)
		if n := strings.Count(got.Main(), "\n"); n != 500 {
			t.Errorf("expecting %s: %d records, want 500", expected, n)
		}
	}
}

func TestOtherMetadataIsKept(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: "{inputs: [file: {path: in.jsonl, envelope: true}], steps: [group: g, set: {all: $key + $meta.a + $meta.group}]}",
		Files:    map[string]string{"in.jsonl": `{"key":"k","meta":{"a":"m","group":"old"},"payload":{"g":"new"}}`},
	})
	if want := `{"g":"new","all":"kmnew"}` + "\n"; got.Main() != want {
		t.Errorf("got %s%s", got.Main(), got.Rejects())
	}
}
