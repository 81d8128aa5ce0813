// Command soak runs a live, durable pipeline whose keys keep changing, and fails
// if its memory, disk, goroutines or file handles grow. Run it with `make soak`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"
)

const (
	// samples is how many times the figures are read, and rows how many of those are shown.
	samples, rows = 600, 20
	// Keys take about a minute to expire, and the first third of a run is not judged.
	shortest = 5 * time.Minute
)

func main() {
	binary := flag.String("weir", "./weir", "the binary to run")
	length := flag.Duration("for", 20*time.Minute, "how long to run it")
	rate := flag.Int("rate", 2000, "records a second")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := soak(ctx, *binary, *length, *rate)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(ctx context.Context, binary string, length time.Duration, rate int) error {
	if length < shortest || rate < batchesPerSecond {
		return fmt.Errorf("-for must be at least %s, and -rate at least %d", shortest, batchesPerSecond)
	}
	dir, err := os.MkdirTemp("", "weir-soak")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	weir, err := start(binary, dir)
	if err != nil {
		return err
	}

	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	traffic, sent := &traffic{url: weir.input, perBatch: rate / batchesPerSecond}, make(chan error)
	go func() {
		err := traffic.send(watching)
		stopWatching()
		sent <- err
	}()
	history, err := watch(watching, weir, length)
	stopWatching()
	if err := errors.Join(<-sent, err, weir.stop()); err != nil {
		return err
	}
	return errors.Join(weir.checkSummary(traffic.records, traffic.repeats), judge(os.Stdout, history))
}

// watch reads the figures at even intervals, and shows some as it goes.
func watch(ctx context.Context, weir *process, length time.Duration) (history [][]float64, _ error) {
	fmt.Printf("%8s", "time")
	for _, g := range gauges {
		fmt.Printf("%14s", g.name)
	}
	fmt.Println()
	interval := length / samples
	for ticks := time.Tick(interval); len(history) < samples; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticks:
		}
		figures, err := weir.figures()
		if err != nil {
			return nil, err
		}
		if history = append(history, figures); len(history)%(samples/rows) == 0 {
			fmt.Printf("%8s", time.Duration(len(history))*interval)
			for _, figure := range figures {
				fmt.Printf("%14.1f", figure)
			}
			fmt.Println()
		}
	}
	return history, nil
}
