package expr

import (
	"strconv"
	"testing"
	"unsafe"
)

func TestAMemoIsRightWhenTextsCollideOrTheirBytesAreUsedAgain(t *testing.T) {
	var m memo[int]
	buffer := make([]byte, 0, 8)
	for i := range 3000 {
		want := i / 2 % 700
		buffer = strconv.AppendInt(buffer[:0], int64(want), 10)
		if got, err := m.get(unsafe.String(&buffer[0], len(buffer)), strconv.Atoi); got != want || err != nil {
			t.Fatalf("%d gave %d, %v", want, got, err)
		}
	}
	for range 2 {
		if _, err := m.get("x", strconv.Atoi); err == nil {
			t.Error("a failure was remembered as a result")
		}
	}
}
