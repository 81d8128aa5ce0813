package dialect_test

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"
	"time"
)

type message struct {
	Topic string
	Key   any
	Value json.RawMessage
}

// deliberate names the vectors that docs/migrating-normalizer.md departs from.
var deliberate = map[string]string{
	"DiffCounterStoreMapper/NotSendZeroIfIsEnabled": "a message whose differences are all zero is not sent",
	"SplitterFlatMapper/numberFormatExceptions":     "a record with a decimal counter is not dropped",
}

func TestNormalizerVectors(t *testing.T) {
	text, err := os.ReadFile("../../../shared/reference/normalizer-vectors.json")
	if err != nil {
		t.Skip("needs the Normalizer's own cases in ../shared")
	}
	var vectors []struct {
		Name      string
		Plan      json.RawMessage
		Input     []message
		Expected  map[string][]message
		NowSec    float64
		Subset    bool
		PlanError any
	}
	if err := json.Unmarshal(text, &vectors); err != nil {
		t.Fatal(err)
	}
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			if why := deliberate[v.Name]; why != "" {
				t.Skip(why)
			}
			topics := files{}
			for _, m := range v.Input {
				line, _ := json.Marshal(map[string]any{"key": m.Key, "payload": m.Value})
				topics[m.Topic+".jsonl"] += string(line) + "\n"
			}
			started := float64(time.Now().Unix())
			written, err := run(t, string(v.Plan), topics)
			if (err != nil) != (v.PlanError != nil) {
				t.Fatalf("error: %v", err)
			}
			for topic, messages := range v.Expected {
				got := values(t, written[topic+".jsonl"])
				var keys []any
				var payloads []string
				for _, m := range messages {
					keys, payloads = append(keys, m.Key), append(payloads, string(m.Value))
				}
				want := values(t, strings.Join(payloads, "\n"))
				expect(t, column(got, "key"), keys)
				for i := range min(len(got), len(want)) {
					payload, wanted := column(got, "payload")[i].(map[string]any), want[i].(map[string]any)
					maps.DeleteFunc(payload, func(name string, _ any) bool { return v.Subset && wanted[name] == nil })
					for name, value := range payload {
						if now, _ := value.(float64); v.NowSec != 0 && now >= started && now <= float64(time.Now().Unix()) {
							payload[name] = v.NowSec
						}
					}
				}
				expect(t, column(got, "payload"), want)
			}
		})
	}
}
