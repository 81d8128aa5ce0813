package host

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/weir-stream/weir/internal/record"
)

// relayLog logs what a child logs, until it ends. It returns the start of what the child said as it crashed.
func relayLog(said io.Reader, log *slog.Logger) (lastWords []string) {
	const longestLine, mostWords = 1 << 20, 40
	for {
		lines := bufio.NewScanner(said)
		lines.Buffer(nil, longestLine)
		for lines.Scan() {
			switch line := lines.Bytes(); {
			case lastWords != nil || isLastWord(string(line)):
				if len(lastWords) < mostWords {
					lastWords = append(lastWords, string(line))
				}
			case bytes.HasPrefix(line, []byte("{")) && json.Valid(line):
				relay(line, log)
			default:
				log.Info(string(line))
			}
		}
		if !errors.Is(lines.Err(), bufio.ErrTooLong) {
			return lastWords
		}
	}
}

func relay(line []byte, log *slog.Logger) {
	var level slog.Level
	var message string
	var attrs []slog.Attr
	for name, value := range record.JSON(line).Members() {
		switch {
		case name.String() == slog.TimeKey:
		case name.String() == slog.LevelKey:
			_ = level.UnmarshalText([]byte(value.String())) // it stays INFO
		case name.String() == slog.MessageKey:
			message = value.String()
		case value.Kind() == record.KindText:
			attrs = append(attrs, slog.String(name.String(), value.String()))
		default:
			attrs = append(attrs, slog.Any(name.String(), loggedJSON(value.AppendJSON(nil))))
		}
	}
	log.LogAttrs(context.Background(), level, message, attrs...)
}

// A loggedJSON is shown as it is in a log of either format.
type loggedJSON []byte

func (j loggedJSON) MarshalJSON() ([]byte, error) { return j, nil }
func (j loggedJSON) MarshalText() ([]byte, error) { return j, nil }

// fatalPrefix starts the line in which Go, or guardMemory, says why the process is ending.
const fatalPrefix = "fatal error: "

func isLastWord(line string) bool {
	return strings.HasPrefix(line, fatalPrefix) || strings.HasPrefix(line, "panic: ")
}

func causeOf(lastWords []string, ending *os.ProcessState) Crash {
	switch {
	case len(lastWords) == 0 && ending.ExitCode() < 0:
		return Crash("its process was ended from outside (" + ending.String() + "), as happens when the machine runs out of memory")
	case len(lastWords) == 0:
		return Crash("its process ended with " + ending.String())
	case lastWords[0] == fatalPrefix+"stack overflow":
		return "stack overflow, as when a script recurses without end or a value contains itself"
	}
	return Crash(strings.TrimPrefix(lastWords[0], fatalPrefix))
}
