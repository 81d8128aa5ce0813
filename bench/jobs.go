package main

// A job is a workload on one shape of input. A workload is a folder under
// workloads with pipeline.yaml and, for each peer, the same work in its terms.
type job struct {
	name, workload string
	shape          shape
	// approximate names the fields that peers compute in floating point.
	approximate []string
	// fraction divides the number of records, for a peer too slow for all of them.
	fraction int
	// unchecked marks an output that is not JSON Lines, which cannot be compared.
	unchecked bool
	// plan also times the workload's plan.json.
	plan bool
}

// jobs lists everything that can be timed. Names with a slash are left out by default.
func jobs() []job {
	statistics := []string{"mean", "stddev"}
	list := []job{
		{name: "window", workload: "window", shape: plain, approximate: statistics},
		{name: "window-csv", workload: "window", shape: plainCSV, approximate: statistics},
		{name: "sliding", workload: "sliding", shape: plain, approximate: statistics},
		{name: "session", workload: "session", shape: plain},
		{name: "median", workload: "median", shape: plain, approximate: []string{"median"}},
		{name: "distinct", workload: "distinct", shape: plain},
		{name: "quality", workload: "quality", shape: plain, approximate: []string{"mean_temperature"}, fraction: 10},
		{name: "sample", workload: "sample", shape: plain},
		{name: "filter", workload: "filter", shape: plain},
		{name: "diff", workload: "diff", shape: plain},
		{name: "normalizer", workload: "normalizer", shape: plain, plan: true},
		{name: "dedup", workload: "dedup", shape: plain},
		{name: "script", workload: "script", shape: plain},
		{name: "moment", workload: "moment", shape: plain},
	}
	list = append(list, formatJobs()...)
	for _, s := range untunedShapes {
		list = append(list,
			job{name: "window/" + s.name, workload: "window", shape: s, approximate: statistics},
			job{name: "diff/" + s.name, workload: "diff", shape: s})
	}
	return list
}
