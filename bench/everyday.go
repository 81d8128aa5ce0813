package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
)

// everydayJobs are pipelines as people write them, with everyone's output in memory.
func everydayJobs() []job {
	nested := shape{name: "nested", extension: ".jsonl", nested: true}
	list := []job{
		{name: "totals-json", workload: "totals", shape: plain},
		{name: "totals-csv", workload: "totals", shape: plainCSV},
		{name: "totals-parquet", workload: "totals", shape: shape{name: "parquet", extension: ".parquet", rewrite: asParquet}},
		{name: "totals-gzip-files", workload: "totals", shape: shape{name: "parts", extension: ".jsonl.gz", parts: 24}},
		{name: "per-user", workload: "per-user", shape: plain},
		{name: "metering", workload: "metering", shape: nested},
		{name: "rating", workload: "rating", shape: plainCSV, output: "out.csv"},
		{name: "labelling", workload: "labelling", shape: plain},
		{name: "to-parquet", workload: "to-parquet", shape: plain, output: "out.parquet"},
		{name: "jq", workload: "jq", shape: nested},
		{name: "script-tariff", workload: "script-tariff", shape: plain, scriptInNode: true},
		{name: "script-tiers", workload: "script-tiers", shape: nested, scriptInNode: true},
		{name: "script-peak", workload: "script-peak", shape: plain, scriptInNode: true},
	}
	for i := range list {
		list[i].name, list[i].inMemory, list[i].percent = "everyday/"+list[i].name, true, 60
	}
	return list
}

// writeParts cuts the plain stream into compressed files, and returns their pattern.
func (s shape) writeParts(dir string, records int) (string, error) {
	folder := filepath.Join(dir, fmt.Sprintf("%s-%d", s.name, records))
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", err
	}
	g := s.generator(records)
	for part := range s.parts {
		err := writeOnce(filepath.Join(folder, fmt.Sprintf("%02d%s", part, s.extension)), func(file *os.File) error {
			z := gzip.NewWriter(file)
			return errors.Join(g.write(z, records/s.parts), z.Close())
		})
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(folder, "*"+s.extension), nil
}
