package record_test

import (
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

func TestTimeSpellings(t *testing.T) {
	paris, _ := time.LoadLocation("Europe/Paris")
	for _, c := range []struct {
		format      record.TimeFormat
		value, want string
	}{
		{value: `"2024-03-14T10:00:00.5+05:30"`, want: "2024-03-14T04:30:00.5Z"},
		{value: `"2024/03/14 10:00"`, want: "2024-03-14T10:00:00Z"},
		{value: `"20240314T100000Z"`, want: "2024-03-14T10:00:00Z"},
		{value: `"Thu, 14 Mar 2024 10:00:00 GMT"`, want: "2024-03-14T10:00:00Z"},
		{value: `"March 1st, 2024, 1:05 PM"`, want: "2024-03-01T13:05:00Z"},
		{value: `"01.02.2024 24:00"`, want: "2024-02-02T00:00:00Z"},
		{value: `"13/02/2024"`, want: "2024-02-13T00:00:00Z"},
		{value: `"2/13/2024"`, want: "2024-02-13T00:00:00Z"},
		{value: `"01/02/2024"`, want: "could be day first or month first; give its `layout`"},
		{value: `"13/02/24"`, want: "two-digit year"},
		{value: `"2023-02-29"`, want: "not a date on the calendar"},
		{value: `45365.5`, want: "`unit`"},
		{record.TimeFormat{Layout: "%d/%m/%Y"}, `"01/02/2024"`, "2024-02-01T00:00:00Z"},
		{record.TimeFormat{Layout: "%d/%m/%Y"}, `"2024-02-01T00:00:00Z"`, "2024-02-01T00:00:00Z"},
		{record.TimeFormat{Layout: "%d/%m/%Y"}, `"02/13/2024"`, "does not fit the layout"},
		{record.TimeFormat{Layout: "%d/%m/%Y"}, `"31/02/2024"`, "not a date on the calendar"},
		{record.TimeFormat{Layout: "%Y%m%d%H%M"}, `202403023131`, "does not fit the layout"},
		{record.TimeFormat{Layout: "%Y%m%d%H%M"}, `202403021031`, "2024-03-02T10:31:00Z"},
		{record.TimeFormat{Zone: paris}, `"2024-07-01 12:00"`, "2024-07-01T10:00:00Z"},
		{record.TimeFormat{Zone: paris}, `"2024-10-27 02:30"`, "occurs twice"},
		{record.TimeFormat{Unit: "ms"}, `1710410400000`, "2024-03-14T10:00:00Z"},
		{record.TimeFormat{Unit: "ms"}, `60000`, "1970-01-01T00:01:00Z"},
		{record.TimeFormat{Unit: "ms"}, `1710410400`, "but 2024-03-14 as s; check `unit`"},
		{record.TimeFormat{Unit: "ns"}, `1710410400000`, "but 2024-03-14 as ms; check `unit`"},
		{record.TimeFormat{Unit: "s"}, `1710410`, "1970-01-20T19:06:50Z"},
	} {
		schema := record.NewSchema()
		field := record.NewTimeField(schema.Literal("t"), c.format)
		at, err := field.Read(record.NewArena(schema).Parse([]byte(`{"t":`+c.value+`}`), nil, 0))
		if err == nil && at.String() != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, %v; want %s", c.value, at, err, c.want)
		}
	}
}
