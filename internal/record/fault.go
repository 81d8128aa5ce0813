package record

import "fmt"

// A Reason classifies a rejected record.
type Reason string

// The reasons for which a record is rejected.
const (
	Malformed    Reason = "malformed"
	TooLarge     Reason = "too_large"
	BadTime      Reason = "bad_time"
	Future       Reason = "future"
	Late         Reason = "late"
	OutOfOrder   Reason = "out_of_order"
	Unconfirmed  Reason = "unconfirmed"
	MissingKey   Reason = "missing_key"
	BadValue     Reason = "bad_value"
	NoMatch      Reason = "no_match"
	UnknownGroup Reason = "unknown_group"
	ScriptError  Reason = "script_error"
)

// A Fault is an error that costs one record. Any other error stops the run.
type Fault struct {
	Reason Reason
	Detail string
	// Port is set by a step that has several, and names the record's.
	Port string
	// Unparsed marks input that never became an object.
	Unparsed bool
}

func (f *Fault) Error() string { return f.Detail }

// Faultf makes a Fault.
func Faultf(reason Reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// Oversized is the fault of a record past MaxSize.
func Oversized() *Fault {
	return Faultf(TooLarge, "the record is over %d MiB; split it into smaller records", MaxSize>>20)
}
