package sandbox

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// everyUseOfAZone lists what each way of making a Date gives to each method.
const everyUseOfAZone = `(() => {
  class Later extends Date {}
  const texts = ['2024-03-31T02:30', '2024-09-29T02:30:15.25', '2024-01-05T10:00:00Z', '2024-01-05T10:00+02:00', '2024-01-05', '2024-01', '2024', '2024-00-01',
    '2024-01-45', '2024-01-05+02:00', '-000001-01-01T00:00', '2024-01-05 10:00', '2024-01-05 10:00 +0200', '2024-01-05 10:00Z', '1/5/2024', '5 Jan 2024 10:00 pm',
    'Fri, 05 Jan 2024 10:00:00 GMT', 'Fri Jan 05 2024 10:00:00 GMT-0500 (EST)', 'Jan 5 2024 10:00 PST', 'Friday 5 January 2024', '2024-01-05T', '', 'never'];
  const makers = [...texts.map((text) => () => new Date(text)), () => new Date(), () => new Date(2024, 8, 29, 2, 30), () => new Date(99, 0), () => new Date(2024, NaN),
    () => new Date(-1e14), () => new Date(new Date(1234)), () => new Date(['1/5/2024']), () => new Date({ valueOf: () => 7 }), () => new Date(null),
    () => new Date({ [Symbol.toPrimitive]: () => '1/5/2024' }), () => new Later(2024, 0), () => new (new Date(0).constructor)(2024, 0)];
  const lines = [Date(), Date.now(), typeof Date, ...texts.map((text) => Date.parse(text))];
  for (const [i, make] of makers.entries()) {
    lines.push([make() instanceof Date, make() instanceof Later, make() + '']);
    for (const name of Object.getOwnPropertyNames(Date.prototype).sort().filter((own) => /^(get|set|to(?!ISO))/.test(own))) {
      const date = make();
      lines.push([i, name, name.startsWith('set') ? date[name](3) : date[name](), date.getTime()]);
    }
  }
  return lines.join('\n');
})()`

// A process has one zone, so this test runs itself in others. Plain goja in UTC is the reference.
func TestDatesAreInUTCWhateverTheProcessZone(t *testing.T) {
	if zone := os.Getenv("WEIR_TEST_ZONE"); zone != "" {
		vm := goja.New()
		vm.SetTimeSource(func() time.Time { return time.Unix(0, 0) })
		if _, offset := time.Now().Zone(); zone != "UTC" && offset == 0 {
			t.Fatal("the process's zone has been changed")
		} else if zone != "UTC" {
			vm = New(value.NewHeap(value.NewShapes(), time.Minute), new(library.Standard()), time.Minute).vm
		}
		result, err := vm.RunString(everyUseOfAZone)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = os.Stdout.WriteString(result.String() + "\n")
		return
	}
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no TZ")
	}
	in := func(zone string) []string {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "TZ="+zone, "WEIR_TEST_ZONE="+zone)
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", zone, err, output)
		}
		results, _, _ := strings.Cut(string(output), "PASS")
		return strings.Split(results, "\n")
	}
	want := in("UTC")
	for _, zone := range []string{"Pacific/Chatham", "America/St_Johns"} {
		got := in(zone)
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("in %s, line %d is %s, want %s", zone, i, got[i], want[i])
			}
		}
	}
}
