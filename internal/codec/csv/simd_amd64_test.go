//go:build !purego

package csv

import "testing"

func TestFindRowsAgreesWithItsPortableTwinOnNarrowVectors(t *testing.T) {
	defer func(had bool) { hasAVX512 = had }(hasAVX512)
	hasAVX512 = false
	TestFindRowsAgreesWithItsPortableTwin(t)
}
