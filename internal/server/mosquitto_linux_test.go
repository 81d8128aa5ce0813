package server_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/servertest"
)

const groupingSource = `export const sources = {mqtt_evb_grouped: {
	input: ({uri, topic}) => ({type: "mqtt", params: {data_type: "compact", uri, topic}}),
	transform: (row, {group_by_tags}) => ({...row, group: group_by_tags.map(tag => row[tag] ?? null)}),
}};`

const groupedTask = `[{
	"name": "per_plant_and_unit",
	"input": {"type": "mqtt_evb_grouped", "params": {"connector_params": {"uri": "mqtt://%s", "topic": "evb/data", "group_by_tags": ["plant", "unit_id"]}}},
	"output": {"type": "jsonlines", "params": {"filename": "quality.jsonl"}},
	"wait_for_late": 5000,
	"window_checks_config": {
		"windowby_column": "time", "groupby_column": "group", "window": {"type": "tumbling", "params": {"duration": 60000}},
		"checks": [
			{"name": "reading_count", "measure": {"type": "Count", "params": {"column": "time"}}},
			{"name": "enough_readings", "measure": {"type": "Count", "params": {"column": "time"}}, "must_be": ">= 6"}
		]
	}
}]`

// measurement is a unit's readings at some times.
func measurement(unit string, from, to, every int) string {
	var values []string
	for at := from; at < to; at += every {
		values = append(values, fmt.Sprintf("[%d,20]", at))
	}
	return fmt.Sprintf(`{"name":"m","type":"t","tags":{"plant":"P001","unit_id":%q},"fields":["time","celsius"],"values":[%s]}`, unit, strings.Join(values, ","))
}

func TestRealBrokerFeedsATaskPostedWithCurl(t *testing.T) {
	needServers(t)
	s := newSite(t, func(s *site) {
		s.write("../grouping.js", groupingSource)
		s.options.Extensions = []string{filepath.Join(s.dir, "grouping.js")}
	})
	broker, err := servertest.StartMosquitto("")
	s.must(err)
	defer broker.Close()
	defer s.stop()

	said, err := servertest.Run(fmt.Sprintf(groupedTask, broker.Address), "curl", "--silent", "--noproxy", "*", "--data", "@-",
		"--header", "Content-Type: application/json", "--header", "Authorization: Bearer "+s.token, s.url+"/api/v1/bulk_create")
	s.must(err)
	holds(t, said, "per_plant_and_unit was created and started")

	// It is retained, so it arrives whether or not the task has subscribed yet.
	readings := []string{measurement("012332", 0, 60000, 5000), measurement("012385", 0, 36000, 9000), measurement("012332", 70000, 80000, 5000)}
	_, err = servertest.Run(`{"measurements":[`+strings.Join(readings, ",")+`]}`, "mosquitto_pub", "-h", "127.0.0.1", "-p", broker.Port(), "-t", "evb/data", "-q", "1", "-r", "-s")
	s.must(err)
	holds(t, await(t, "012385", s.quality),
		`{"window_start":0,"window_end":60000,"group":["P001","012332"],"reading_count":12,"enough_readings":true`,
		`{"window_start":0,"window_end":60000,"group":["P001","012385"],"reading_count":4,"enough_readings":false`)
}
