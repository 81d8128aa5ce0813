package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// formatJobs do the same work from each input format, and copy to each output format.
func formatJobs() []job {
	read := func(name, workload, extension string, rewrite rewriter) job {
		return job{name: "read/" + name, workload: workload, shape: shape{name: name, extension: extension, rewrite: rewrite}}
	}
	list := []job{
		{name: "read/jsonl", workload: "read", shape: plain},
		{name: "read/csv", workload: "read", shape: plainCSV},
		read("array", "read", ".json", asArray),
		read("pretty", "read", ".json", eachLine(appendPretty)),
		read("parquet", "read", ".parquet", asParquet),
		read("avro", "read", ".avro", asAvro),
		read("protobuf", "read-protobuf", ".bin", eachRecord(appendProtobuf)),
		read("influx", "read", ".lp", eachLine(appendPoint)),
		read("fixed", "read-fixed", ".dat", eachLine(appendFixed)),
		read("types", "read-types", ".dat", eachLine(appendTyped)),
	}
	for _, name := range []string{"jsonl", "csv", "parquet"} {
		list = append(list, job{name: "write/" + name, workload: "write-" + name, shape: plain, unchecked: true})
	}
	return append(list, job{name: "step/order", workload: "order", shape: plain})
}

// A rewriter writes the plain shape in another format.
type rewriter func(to io.Writer, lines *os.File) error

func (r rewriter) write(to io.Writer, dir string, records int) error {
	path, err := plain.file(dir, records)
	if err != nil {
		return err
	}
	lines, err := os.Open(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(to, 1<<20)
	return errors.Join(r(out, lines), out.Flush(), lines.Close())
}

type recordAppender func(dst []byte, object record.Value, number int) []byte

func eachLine(appendRecord recordAppender) rewriter {
	return eachRecord(func(dst []byte, object record.Value, number int) []byte {
		return append(appendRecord(dst, object, number), '\n')
	})
}

func eachRecord(appendRecord recordAppender) rewriter {
	return func(to io.Writer, file *os.File) error {
		var text []byte
		lines := bufio.NewScanner(file)
		for number := 0; lines.Scan(); number++ {
			text = appendRecord(text[:0], record.JSON(lines.Bytes()), number)
			if _, err := to.Write(text); err != nil {
				return err
			}
		}
		return lines.Err()
	}
}

func asParquet(to io.Writer, lines *os.File) error {
	info, err := lines.Stat()
	if err != nil {
		return err
	}
	var writing codec.Writing
	if err := writing.Prepare(&component.Build{Schema: record.NewSchema()}, ".parquet"); err != nil {
		return err
	}
	converter, err := writing.NewConverter(false, nil, nil)
	if err != nil {
		return err
	}
	staged := io.NewSectionReader(lines, 0, info.Size())
	if err := converter.Survey(staged); err != nil {
		return err
	}
	return converter.Convert(to, staged)
}

func asArray(to io.Writer, lines *os.File) error {
	err := eachLine(func(dst []byte, object record.Value, number int) []byte {
		return object.AppendJSON(append(dst, "[,"[min(number, 1)]))
	})(to, lines)
	_, closeErr := io.WriteString(to, "]\n")
	return errors.Join(err, closeErr)
}

func appendPretty(dst []byte, object record.Value, _ int) []byte {
	dst = append(dst, '{')
	for name, v := range object.Members() {
		dst = v.AppendJSON(append(name.AppendJSON(append(record.AppendComma(dst), "\n  "...)), ": "...))
	}
	return append(dst, "\n}"...)
}

func appendFixed(dst []byte, object record.Value, _ int) []byte {
	widths := []int{16, 13, 8, 8, 4, 6, 7, 10, 5, 6}
	for _, v := range object.Members() {
		dst, widths = fmt.Appendf(dst, "%*s", widths[0], v.Bytes()), widths[1:]
	}
	return dst
}

func appendTyped(dst []byte, object record.Value, number int) []byte {
	if number%1000 == 0 {
		dst = fmt.Appendf(dst, "H,%d\n", number/1000)
	}
	dst = append(dst, 'D')
	for _, v := range object.Members() {
		dst = append(append(dst, ','), v.Bytes()...)
	}
	return dst
}
