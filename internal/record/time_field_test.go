package record

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func TestShortCutsAgreeWithParse(t *testing.T) {
	paris, _ := time.LoadLocation("Europe/Paris")
	random := rand.New(rand.NewPCG(8, 8))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for _, format := range []TimeFormat{{}, {Zone: paris}, {Unit: "ms"}} {
		schema := NewSchema()
		reader, arena := NewTimeField(schema.Literal("t"), format), NewArena(schema)
		for range 20_000 {
			text := fmt.Sprintf(`"%s%02d%s%02d:%02d%s%s"`, pick("2024-03-31T", "2024-03-31T", "2024-03-31T", "2024-03-31 ", "2024-02-30T", "2249-12-31T"),
				random.IntN(26), pick(":", ":", ":", ":", "0", ";"), random.IntN(62), random.IntN(62),
				pick("", "", ".5", ".123456789", ".1234567891", "."), pick("", "", "", "Z", "+01:00", " PM", "-x"))
			if random.IntN(10) == 0 {
				text = randomDecimal(random)
			}
			arena.Reset()
			r := arena.Parse([]byte(`{"t":`+text+`}`), nil, 1)
			if r.Fault != nil {
				continue
			}
			got, err := reader.Read(r)
			if want, wantErr := format.Parse(reader.Field.Get(r)); got != want || (err == nil) != (wantErr == nil) {
				t.Fatalf("%s is %v, %v; want %v, %v", text, got, err, want, wantErr)
			}
		}
	}
}
