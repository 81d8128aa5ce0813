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
		{value: `"Fri Dec  1 09:30:00 2023"`, want: "2023-12-01T09:30:00Z"},
		{value: `"Fri  1 Dec 09:30:00 UTC 2023"`, want: "2023-12-01T09:30:00Z"},
		{value: `"Wed Oct 10 20:19:24 +0200 2018"`, want: "2018-10-10T18:19:24Z"},
		{value: `"Wed Oct 10 20:19:24 2018 -0100"`, want: "2018-10-10T21:19:24Z"},
		{value: `"10/Oct/2000:13:55:36 -0700"`, want: "2000-10-10T20:55:36Z"},
		{value: `"2024-03-14 10:00:00 +0100 CET"`, want: "2024-03-14T09:00:00Z"},
		{value: `"Thu Mar 14 2024 10:00:00 GMT+0100 (CET)"`, want: "2024-03-14T09:00:00Z"},
		{value: `"Dec  1 09:30:00"`, want: "has no year"},
		{value: `"2024-03-14 10:00 PST"`, want: "set `zone`"},
		{record.TimeFormat{Zone: paris}, `"2024-10-27 02:30 CEST"`, "2024-10-27T00:30:00Z"},
		{record.TimeFormat{Zone: paris}, `"Sun Oct 27 02:30:00 CET 2024"`, "2024-10-27T01:30:00Z"},
		{record.TimeFormat{Zone: paris}, `"2024-07-01 12:00 CET"`, "did not use at that time"},
		{record.TimeFormat{Zone: paris, Layout: "%F %R %Z"}, `"2024-10-27 02:30 CEST"`, "2024-10-27T00:30:00Z"},
		{record.TimeFormat{Zone: paris, Layout: "%F %R %Z"}, `"2024-10-27 02:30 EST"`, "did not use at that time"},
		{record.TimeFormat{Zone: paris, Repeated: record.Earlier}, `"2024-10-27 02:30"`, "2024-10-27T00:30:00Z"},
		{record.TimeFormat{Zone: paris, Repeated: record.Later}, `"2024-10-27 02:30"`, "2024-10-27T01:30:00Z"},
		{record.TimeFormat{Zone: paris, Repeated: record.Later}, `"2024-10-27 01:30"`, "2024-10-26T23:30:00Z"},
		{record.TimeFormat{Zone: paris, Repeated: record.Earlier}, `"2024-03-31 02:30"`, "does not exist"},
		{record.TimeFormat{Zone: paris, Layout: "%Y%m%dT%H%MZ"}, `"20240701T1200Z"`, "2024-07-01T12:00:00Z"},
		{record.TimeFormat{Zone: paris, Layout: "%s"}, `1710410400`, "2024-03-14T10:00:00Z"},
		{record.TimeFormat{Layout: "%b %d %Y %H:%M"}, `"Dec  1 2023  9:30"`, "2023-12-01T09:30:00Z"},
		{record.TimeFormat{Layout: "%d/%m/%Y %H:%M"}, `"24/12/2024 24:00"`, "2024-12-25T00:00:00Z"},
		{record.TimeFormat{Layout: "%d/%m/%Y %H:%M"}, `"24/12/2024 24:15"`, "does not fit the layout"},
		{record.TimeFormat{Layout: "%d/%m/%Y %H:%M"}, `"31/11/2024 24:00"`, "not a date on the calendar"},
		{record.TimeFormat{Zone: paris, Layout: "%Y%m%d%H"}, `2024102724`, "2024-10-27T23:00:00Z"},
		{record.TimeFormat{Zone: paris, SpreadsheetDays: true}, `45675.3333333333`, "2025-01-18T07:00:00Z"},
		{record.TimeFormat{SpreadsheetDays: true}, `"2025-01-18 08:00"`, "2025-01-18T08:00:00Z"},
		{record.TimeFormat{SpreadsheetDays: true}, `0.5`, "only a time of day"},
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

func TestLayoutsMustGiveWholeTimes(t *testing.T) {
	for layout, want := range map[string]string{
		"%F %T": "", "%d.%m.%y": "", "%Y%j%H": "", "%s": "", "%c": "", "%G-W%V-%u %R": "", "%Y-%m": "", "%D %r %:z": "",
		"%H:%M:%S": "lacks the date", "%Y-%M-%d": "lacks the date", "%Y-%m %H": "lacks the date", "%%Y %%m %%d": "lacks the date",
		"%b %d %T": "lacks the year", "%F %I:%M": "12-hour clock", "%-d/%m/%Y": "cannot be read",
	} {
		if err := record.CheckLayout(layout); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", layout, err, want)
		}
	}
}
