package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A comparison holds each contender's output to the first.
type comparison struct {
	job       job
	first     *digest
	firstName string
}

func (c *comparison) add(name, output string) error {
	if c.job.unchecked {
		return nil
	}
	d, err := digestOf(output, c.job.approximate)
	if err != nil {
		return err
	}
	if c.first == nil {
		c.first, c.firstName = d, name
	}
	if err := d.agreesWith(c.first); err != nil {
		return fmt.Errorf("against %s: %w", c.firstName, err)
	}
	return nil
}

// A digest stands for an output, whatever the order of its rows and fields and
// the spelling of its numbers and times. A null field is the same as none, and so is
// the one that a streamdaq task adds.
type digest struct {
	rows int
	sum  uint64
	// approximate holds each row's floating-point fields, by the hash of the others.
	approximate map[uint64][]float64
}

func digestOf(dir string, approximate []string) (*digest, error) {
	d := &digest{approximate: map[uint64][]float64{}}
	var reading codec.Reading
	if err := reading.Prepare(&component.Build{Schema: record.NewSchema()}); err != nil {
		return nil, err
	}
	var scratch []byte
	return d, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".weir") {
			return filepath.SkipDir // a durable run's own notes
		}
		if err != nil || entry.IsDir() {
			return err
		}
		return reading.ReadFile(path, func(r *record.Record) error {
			if r.Fault != nil {
				return r.Fault
			}
			d.add(record.JSON(r.Payload(&scratch)), approximate)
			return nil
		})
	})
}

func (d *digest) add(row record.Value, approximate []string) {
	hash := hashOf(row, approximate)
	d.rows++
	d.sum += hash
	for _, name := range approximate {
		n, _, _ := row.Member(name).Number() // a wrong type counts as 0, and so disagrees
		d.approximate[hash] = append(d.approximate[hash], n.Float64())
	}
}

func hashOf(v record.Value, except []string) uint64 {
	var buf [64]byte
	switch v.Kind() {
	case record.KindObject:
		var sum uint64
		for name, member := range v.Members() {
			switch name := name.Bytes(); {
			case member.IsNil() || slices.Contains(except, string(name)) || string(name) == "_streamdaq_metadata":
			case member.Kind() == record.KindText && string(name) == "timestamp":
				at, _ := record.TimeFormat{}.Parse(member) // a bad time counts as 0, and so disagrees
				sum += xxh3.HashSeed(name, uint64(at))
			default:
				sum += xxh3.HashSeed(name, hashOf(member, nil))
			}
		}
		return sum
	case record.KindNumber:
		n, _, _ := v.Number()
		return xxh3.Hash(n.Append(buf[:0]))
	}
	return xxh3.Hash(v.AppendCanonical(buf[:0]))
}

func (d *digest) agreesWith(other *digest) error {
	const tolerance = 1e-6
	switch {
	case d.rows == 0:
		return errors.New("there is no output")
	case d.rows != other.rows:
		return fmt.Errorf("%d rows, not %d", d.rows, other.rows)
	case d.sum != other.sum:
		return errors.New("the rows differ")
	}
	for hash, values := range d.approximate {
		if !slices.EqualFunc(values, other.approximate[hash], func(a, b float64) bool { return math.Abs(a-b) <= tolerance*max(1, math.Abs(a)) }) {
			return fmt.Errorf("a row has %v, not %v", values, other.approximate[hash])
		}
	}
	return nil
}
