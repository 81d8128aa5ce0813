//go:build linux

// Command remote times how fast Weir reads files from S3 and SFTP over a slow
// network, beside rclone copy. Run it with `make bench-remote`. See docs/remote-files.md.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/storage"
	"github.com/weir-stream/weir/internal/storage/storagetest"
)

var (
	weir    = flag.String("weir", "./weir", "the binary to time")
	servers = flag.String("servers", "SeaweedFS|OpenSSH", "a regular expression for the servers' names")
	latency = flag.Duration("latency", 20*time.Millisecond, "what is added to each round trip")
	rounds  = flag.Int("rounds", 3, "the runs of each contender")
	small   = flag.Int("files", 300, "how many small files there are")
	tmpfs   = flag.String("tmpfs", "/dev/shm", "where outputs go, since Weir syncs them and rclone does not")
)

// A job is a folder of files, each with so many records.
type job struct {
	name           string
	files, records int
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	chosen, err := regexp.Compile(*servers)
	if err != nil {
		return err
	}
	if !servertest.HasStorageServers() {
		return errors.New("the servers are not installed; run make bench-remote")
	}
	fmt.Println("| Server | Files | Weir, `file` | Weir, `folder` | `rclone copy` |\n|---|---|---|---|---|")
	for _, kind := range storagetest.Real() {
		if !chosen.MatchString(kind.Name) {
			continue
		}
		if err := runOn(kind); err != nil {
			return fmt.Errorf("%s: %w", kind.Name, err)
		}
	}
	return nil
}

func runOn(kind storagetest.Kind) error {
	remote, err := kind.Start()
	if err != nil {
		return err
	}
	defer remote.Close()
	for _, j := range []job{{"small", *small, 100}, {"large", 1, 2_500_000}} {
		remote.Proxy.Latency.Store(0)
		size, err := j.upload(remote)
		if err != nil {
			return err
		}
		remote.Proxy.Latency.Store(int64(*latency))
		times, err := j.race(remote)
		if err != nil {
			return err
		}
		peer := times[2]
		fmt.Printf("| %s | %d of %d kB | %.2f s, %.2f× | %.2f s, %.2f× | %.2f s |\n", kind.Name, j.files, size/1000, times[0], peer/times[0], times[1], peer/times[1], peer)
	}
	return nil
}

// upload returns the size of a file.
func (j job) upload(remote *storagetest.Remote) (int, error) {
	store, err := remote.Store()
	if err != nil {
		return 0, err
	}
	numbers := make([]int, j.files)
	for i := range numbers {
		numbers[i] = i
	}
	return len(j.text(0)), storage.EachAtOnce(numbers, func(file int) error {
		return storagetest.Write(context.Background(), store, storage.Join(remote.Root, j.name, fmt.Sprintf("%05d.jsonl", file)), j.text(file))
	})
}

func (j job) text(file int) (text []byte) {
	for n := file * j.records; n < (file+1)*j.records; n++ {
		text = fmt.Appendf(text, `{"timestamp":%d,"user_id":"user_%d","sensor_id":"sensor_%d","value":%d}`+"\n", 1_700_000_000_000+n, n%1000, n%10, n*7919%99991)
	}
	return text
}

// race returns the median seconds of the file input, the folder input and rclone. Each leaves all the records in local files.
func (j job) race(remote *storagetest.Remote) (medians []float64, _ error) {
	folder := storage.Join(remote.Root, j.name)
	contenders := []func(dir string) ([]string, error){
		weirCommand(remote, fmt.Sprintf("file: '%s/*'", folder)),
		weirCommand(remote, fmt.Sprintf("folder: {path: '%s', leave: true, settle: 0s}", folder), "--once"),
		func(dir string) ([]string, error) {
			return servertest.Rclone("copy", rcloneName(remote, folder), filepath.Join(dir, "out")), nil
		},
	}
	times := make([][]float64, len(contenders))
	for range *rounds {
		for i, prepare := range contenders {
			seconds, err := j.time(prepare)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], seconds)
		}
	}
	for _, seconds := range times {
		slices.Sort(seconds)
		medians = append(medians, seconds[len(seconds)/2])
	}
	return medians, nil
}

func weirCommand(remote *storagetest.Remote, input string, flags ...string) func(string) ([]string, error) {
	return func(dir string) ([]string, error) {
		path := filepath.Join(dir, "pipeline.yaml")
		pipeline := fmt.Sprintf("%sinputs: [{%s}]\noutputs: [{file: out/all.jsonl}]\n", remote.Settings, input)
		return append([]string{*weir, "run", path, "--quiet"}, flags...), os.WriteFile(path, []byte(pipeline), 0o666)
	}
}

func rcloneName(remote *storagetest.Remote, folder string) string {
	if inBucket, ok := strings.CutPrefix(folder, "s3://"); ok {
		return servertest.RcloneS3(remote.Proxy.Address, servertest.Login{Name: storagetest.User, Secret: storagetest.Secret}) + inBucket
	}
	server, path := storage.Split(folder)
	user, address, _ := strings.Cut(strings.TrimPrefix(server, "sftp://"), "@")
	host, port, _ := strings.Cut(address, ":")
	// Without a shell, rclone does not spend time on checksums.
	return fmt.Sprintf(":sftp,host=%s,port=%s,user=%s,key_file='%s',shell_type=none:%s", host, port, user, remote.Key, path)
}

func (j job) time(prepare func(dir string) ([]string, error)) (float64, error) {
	dir, err := os.MkdirTemp(*tmpfs, "weir-bench")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	command, err := prepare(dir)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", command[0], err, output)
	}
	return time.Since(start).Seconds(), j.check(filepath.Join(dir, "out"))
}

func (j job) check(dir string) error {
	paths, err := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	if err != nil {
		return err
	}
	records := 0
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		records += bytes.Count(text, []byte{'\n'})
	}
	if records != j.files*j.records {
		return fmt.Errorf("%d records arrived, not %d", records, j.files*j.records)
	}
	return nil
}
