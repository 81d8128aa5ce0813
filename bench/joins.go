package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A side writes the lines of one of a join's two files, each in order of time.
type side func(dst []byte, number int, random *rand.Rand) []byte

const (
	joinEpoch = 1767225600000
	devices   = 10_000
)

var (
	// readings gives each device some use, and a new rate, about every 20 seconds.
	readings = shape{name: "readings", extension: ".jsonl", sides: []side{
		func(dst []byte, number int, random *rand.Rand) []byte {
			return fmt.Appendf(dst, `{"timestamp":%d,"device":"d%05d","id":"%016x","kind":%q,"bytes":%d}`,
				joinEpoch+2*number+random.IntN(2), random.IntN(devices), random.Uint64(), kinds[random.IntN(len(kinds))], random.IntN(1500))
		},
		func(dst []byte, number int, random *rand.Rand) []byte {
			return fmt.Appendf(dst, `{"timestamp":%d,"device":"d%05d","cell":"c%04d","rate":%d}`,
				joinEpoch+2*number+random.IntN(2), random.IntN(devices), random.IntN(5000), random.IntN(900))
		},
	}}

	// calls gives each start a key of its own, and 99 in 100 of them a stop up to two minutes later.
	calls = shape{name: "calls", extension: ".jsonl", sides: []side{
		func(dst []byte, number int, random *rand.Rand) []byte {
			return fmt.Appendf(dst, `{"timestamp":%d,"call":"%016x","caller":"u%07d","kind":%q}`,
				joinEpoch+2*number+random.IntN(2), callID(number), random.IntN(100_000), kinds[random.IntN(len(kinds))])
		},
		func(dst []byte, number int, random *rand.Rand) []byte {
			const block, odd = 1 << 14, 7919
			call := callID(number/block*block + number*odd%block)
			if random.IntN(100) == 0 {
				call = random.Uint64()
			}
			return fmt.Appendf(dst, `{"timestamp":%d,"call":"%016x","cause":%d,"bytes":%d}`,
				joinEpoch+2*(number+2*block)+random.IntN(2), call, random.IntN(32), random.IntN(1_000_000))
		},
	}}

	kinds = []string{"data", "voice", "sms", "roaming"}
)

// callID never gives the same result twice, since it multiplies by an odd number.
func callID(number int) uint64 { return uint64(number) * 0x9e3779b97f4a7c15 }

func joinJobs() []job {
	return []job{
		{name: "join-asof", workload: "join-asof", shape: readings, inMemory: true},
		{name: "join-within", workload: "join-within", shape: calls, inMemory: true},
	}
}

func (b *bench) joinPeers(j job) (list []contender) {
	for _, peer := range []string{"duckdb", "polars"} {
		if !slices.Contains(b.peers, peer) {
			continue
		}
		list = append(list, contender{peer, true, func(input, output string) (result, error) {
			python, err := b.python(peer)
			if err != nil {
				return result{}, err
			}
			return measure(exec.Command(python, filepath.Join(peerFiles, "run_join.py"), peer, j.workload, input, rightOf(input), filepath.Join(output, outputFile)))
		}})
	}
	return list
}

// rightOf names the second of a join's files.
func rightOf(left string) string { return strings.TrimSuffix(left, ".jsonl") + "-right.jsonl" }

func writeSides(sides []side, left string, records int) error {
	for i, path := range []string{left, rightOf(left)} {
		err := writeOnce(path, func(file *os.File) error {
			out, random := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(uint64(i), 3))
			for number := range records {
				if _, err := out.Write(append(sides[i](out.AvailableBuffer(), number, random), '\n')); err != nil {
					return err
				}
			}
			return out.Flush()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
