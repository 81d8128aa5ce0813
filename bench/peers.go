package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const peerFiles = "bench/peers"

// peersOf returns the chosen peers that the job's workload has a file for.
func (b *bench) peersOf(j job) (list []contender) {
	for _, peer := range []struct{ name, file, requirement string }{
		{"duckdb", "duckdb.sql", "duckdb"},
		{"polars", "polars_job.py", "polars"},
		{"clickhouse", "clickhouse.sql", "chdb"},
		{"flink", "flink.sql", "apache-flink-libraries"},
		// Pathway, streamdaq's engine, cannot be imported with the newest OpenTelemetry.
		{"streamdaq", "streamdaq_job.py", "streamdaq opentelemetry-sdk<1.40"},
		{"node", "node.js", ""},
		{"asn1c", "asn1c.c", ""},
	} {
		if !j.has(peer.file) || !slices.Contains(b.peers, peer.name) || peer.name == "flink" && !j.shape.isPlain() {
			continue
		}
		list = append(list, contender{peer.name, true, func(input, output string) (result, error) {
			program, file := j.file(peer.file), filepath.Join(output, cmp.Or(j.output, outputFile))
			if peer.name == "node" {
				return measure(exec.Command("node", program, input, file))
			}
			if peer.name == "asn1c" {
				decoder, err := b.asn1cDecoder(j)
				if err != nil {
					return result{}, err
				}
				return measure(exec.Command(decoder, input, file))
			}
			python, err := b.python(peer.requirement)
			switch {
			case err != nil:
				return result{}, err
			case peer.name == "flink":
				return runFlink(python, program, input, output)
			case peer.name == "polars":
				return measure(exec.Command(python, filepath.Join(peerFiles, "run_polars.py"), program, input, j.shape.columns(), file))
			case peer.name == "streamdaq":
				return measure(exec.Command(python, program, input, file))
			}
			return measure(exec.Command(python, filepath.Join(peerFiles, "run_sql.py"), peer.name, program, input, j.shape.columns(), file))
		}})
	}
	if j.scriptInNode && slices.Contains(b.peers, "node") {
		list = append(list, contender{"node", true, func(input, output string) (result, error) { return runScriptInNode(j, input, output) }})
	}
	return list
}

func runScriptInNode(j job, input, output string) (result, error) {
	const packages = "tools/node_modules"
	if text, err := exec.Command("make", packages).CombinedOutput(); err != nil {
		return result{}, fmt.Errorf("installing Node's packages: %w\n%s", err, text)
	}
	cmd := exec.Command("node", filepath.Join(peerFiles, "run_script.js"), j.file("pipeline.yaml"), input, filepath.Join(output, outputFile))
	cmd.Env = append(os.Environ(), "NODE_PATH="+packages)
	return measure(cmd)
}

// runFlink uses Python only as the place where Flink's jars were installed.
func runFlink(python, query, input, output string) (result, error) {
	packages, err := exec.Command(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'), end='')").Output()
	if err != nil {
		return result{}, err
	}
	jars := filepath.Join(string(packages), "pyflink", "lib", "*")
	return measure(exec.Command("java", "-XX:+UseParallelGC", "-Xms4g", "-cp", jars, filepath.Join(peerFiles, "RunFlink.java"), query, input, output))
}

// python returns an interpreter that has the newest release of a package, installing it once.
func (b *bench) python(requirement string) (string, error) {
	packages := strings.Fields(requirement)
	env := filepath.Join(b.dir, "python-"+packages[0])
	python, ready := filepath.Join(env, "bin", "python"), filepath.Join(env, "ready")
	if _, err := os.Stat(ready); err == nil {
		return python, nil
	}
	install := append([]string{"-m", "pip", "install", "--quiet"}, packages...)
	for _, cmd := range []*exec.Cmd{exec.Command("python3", "-m", "venv", env), exec.Command(python, install...)} {
		if text, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("installing %s: %w\n%s", requirement, err, text)
		}
	}
	return python, os.WriteFile(ready, nil, 0o666)
}
