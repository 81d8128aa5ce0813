// Command embedded runs a pipeline through the Go package: `embedded MODE PIPELINE INPUT OUTPUT`.
// In the mode `files` the pipeline reads and writes for itself. In `records` this program feeds it
// INPUT a line at a time, and writes each record that it receives to OUTPUT.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/weir-stream/weir"
)

const bufferSize = 256 << 10

func main() {
	if err := run(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		fmt.Fprintln(os.Stderr, "embedded:", err)
		os.Exit(1)
	}
}

func run(mode, text, input, output string) error {
	pipeline, err := weir.Parse(text)
	if err != nil {
		return err
	}
	if mode == "files" {
		_, err = pipeline.Run(context.Background(), weir.Options{})
		return err
	}
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, bufferSize)
	_, err = pipeline.Run(context.Background(), weir.Options{
		Input: func(_ context.Context, feed *weir.Feed) error { return send(feed, input) },
		Output: func(r weir.Record) error {
			_, err := out.Write(append(r.AppendJSON(out.AvailableBuffer()), '\n'))
			return err
		},
	})
	return errors.Join(err, out.Flush(), file.Sync(), file.Close())
}

func send(feed *weir.Feed, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, bufferSize), bufferSize)
	for lines.Scan() {
		if err := feed.Send(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}
