package main

import "slices"

// A job is a workload on one shape of input. A workload is a folder under
// workloads with pipeline.yaml and, for each peer, the same work in its terms.
type job struct {
	name, workload string
	shape          shape
	// approximate names the fields that peers compute in floating point.
	approximate []string
	// percent is the job's share of the usual number of records, if that is not all.
	percent int
	// output names the file that is written, if that is not outputFile.
	output string
	// scriptInNode also has Node run the pipeline's script.
	scriptInNode bool
	// unchecked marks an output that is not compared.
	unchecked bool
	// diskBound also times the disk alone on as much as Weir wrote, and inMemory keeps the outputs off it.
	diskBound, inMemory bool
	// interfaces times the ways into Weir in place of the peers.
	interfaces bool
	// stateGrows says that more input means more state.
	stateGrows bool
}

func (j job) size(usual int) int {
	if j.percent == 0 {
		return usual
	}
	return usual * j.percent / 100
}

var statistics = []string{"mean", "stddev"}

func mainJobs() []job {
	return append([]job{
		{name: "window", workload: "window", shape: plain, approximate: statistics},
		{name: "window-csv", workload: "window", shape: plainCSV, approximate: statistics},
		{name: "filter", workload: "filter", shape: plain},
		{name: "diff", workload: "diff", shape: plain, diskBound: true},
		{name: "dedup", workload: "dedup", shape: plain, diskBound: true, stateGrows: true},
		{name: "script", workload: "script", shape: plain},
		{name: "moment", workload: "moment", shape: plain},
		{name: "sliding", workload: "sliding", shape: plain, approximate: statistics},
		{name: "session", workload: "session", shape: plain},
		{name: "median", workload: "median", shape: plain, approximate: []string{"median"}},
		{name: "distinct", workload: "distinct", shape: plain},
		{name: "sample", workload: "sample", shape: plain},
		{name: "quality", workload: "quality", shape: plain, approximate: []string{"mean_temperature"}, percent: 10},
		{name: "ber", workload: "ber", shape: shape{name: "sessions", extension: ".ber", rewrite: eachRecord(appendBER)}, percent: 40, inMemory: true},
	}, joinJobs()...)
}

// jobs lists everything that is raced. Names with a slash are left out by default.
func jobs() []job {
	list := mainJobs()
	for _, j := range mainJobs() {
		if j.diskBound {
			j.name, j.diskBound, j.inMemory = "tmpfs/"+j.name, false, true
			list = append(list, j)
		}
	}
	return slices.Concat(list, everydayJobs(), shapeJobs(), formatJobs(), []job{
		{name: "interface/window", workload: "window", shape: plain, interfaces: true, inMemory: true},
		{name: "interface/diff", workload: "diff", shape: plain, interfaces: true, inMemory: true},
	})
}

func shapeJobs() (list []job) {
	for _, s := range untunedShapes {
		window := job{name: "shape/" + s.name + "/window", workload: "window", shape: s, approximate: statistics}
		diff := job{name: "shape/" + s.name + "/diff", workload: "diff", shape: s}
		switch {
		case s.wide:
			window.percent, diff.percent = 20, 20 // which is as many bytes as the others
		case s.nested:
			window.workload = "window-nested"
		case s.many:
			window.percent, diff.percent = 240, 240 // which is 10 million keys
		}
		list = append(list, window, diff)
	}
	return list
}

func growthJobs() []job {
	list := mainJobs()
	for i := range list {
		list[i].unchecked, list[i].inMemory = true, true
	}
	return list
}
