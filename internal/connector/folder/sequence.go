package folder

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
)

// A numbering says how files' names are numbered.
type numbering struct {
	regex       component.Text
	first, last int
	pattern     *regexp.Regexp
}

func (n *numbering) Settings() []component.Setting {
	return []component.Setting{
		{Name: "regex", Into: &n.regex, Main: true, Required: true,
			Doc: "Its last group, or the one named `number`, is the file's number. Any others name the series, such as the switch."},
		{Name: "last", Into: &n.last, Positive: true, Doc: "The number after which a series starts again, so that its names recur. The default is never."},
		{Name: "first", Into: &n.first, Default: "1", Doc: "The number that follows `last`."},
	}
}

func (n *numbering) prepare(*component.Build) (err error) {
	if n == nil {
		return nil
	}
	switch n.pattern, err = compileRegex(n.regex); {
	case err != nil:
		return err
	case n.pattern.NumSubexp() == 0:
		return n.regex.At.Errorf(`put brackets around the file's number, as in _(\d+)\.csv`)
	case n.last != 0 && n.last <= n.first:
		return n.regex.At.Errorf("`last` must be above `first`")
	}
	return nil
}

func (n *numbering) parse(name string) (series string, number int64, ok bool) {
	match := n.pattern.FindStringSubmatch(name)
	if match == nil {
		return "", 0, false
	}
	at := n.pattern.SubexpIndex("number")
	if at < 0 {
		at = len(match) - 1
	}
	parsed, err := strconv.ParseUint(match[at], 10, 62)
	return strings.Join(slices.Delete(match, at, at+1)[1:], " "), int64(parsed), err == nil
}

// A series is how far one numbering has got. Its numbers go on rising when the names' start again.
type series struct {
	Latest int64 `json:"latest"`
	// Missing holds the latest gaps, each from one number to another.
	Missing [][2]int64 `json:"missing,omitempty"`
	// Stray is the last file's number if that was out of turn. If the next follows it, the sender has started afresh.
	Stray *int64 `json:"stray,omitempty"`
}

const maxGaps = 1000

// unwrap returns the place of a name's number: the one nearest to the latest.
func (n *numbering) unwrap(s *series, number int64) int64 {
	if n.last == 0 {
		return number
	}
	size := int64(n.last - n.first + 1)
	ahead := ((number-s.Latest)%size + size) % size
	if ahead > size/2 {
		ahead -= size
	}
	return s.Latest + ahead
}

func (n *numbering) spell(from, to int64) string {
	if n.last != 0 {
		first, size := int64(n.first), int64(n.last-n.first+1)
		from, to = first+((from-first)%size+size)%size, first+((to-first)%size+size)%size
	}
	if from == to {
		return strconv.FormatInt(from, 10)
	}
	return fmt.Sprintf("%d to %d", from, to)
}

// An arrival is what a file's number showed.
type arrival struct {
	// missing spells the numbers that were skipped just before it, and gap counts them.
	missing string
	gap     int64
	// late says that it fills a gap, and stray that it is behind and does not.
	late, stray bool
}

// isNew reports whether a number is beyond the latest or fills a gap, so that its name can only have been used in an earlier lap.
func (n *numbering) isNew(s *series, number int64) bool {
	at := n.unwrap(s, number)
	return at > s.Latest || s.gapAt(at) >= 0
}

func (s *series) gapAt(at int64) int {
	return slices.IndexFunc(s.Missing, func(g [2]int64) bool { return g[0] <= at && at <= g[1] })
}

// arrive enters a number. A repeat, such as a file sent again, says nothing about starting afresh.
func (n *numbering) arrive(s *series, number int64, repeat bool) (a arrival) {
	at := n.unwrap(s, number)
	gap := s.gapAt(at)
	switch {
	case at > s.Latest:
		a.gap = at - s.Latest - 1
		if a.gap > 0 {
			a.missing, s.Missing = n.spell(s.Latest+1, at-1), append(s.Missing, [2]int64{s.Latest + 1, at - 1})
		}
		s.Latest, s.Stray = at, nil
	case gap >= 0:
		sides := [][2]int64{{s.Missing[gap][0], at - 1}, {at + 1, s.Missing[gap][1]}}
		sides = slices.DeleteFunc(sides, func(g [2]int64) bool { return g[0] > g[1] })
		s.Missing, a.late = slices.Replace(s.Missing, gap, gap+1, sides...), true
	case repeat:
	case s.Stray != nil && at == *s.Stray+1:
		*s = series{Latest: at}
	default:
		s.Stray, a.stray = &at, true
	}
	s.Missing = s.Missing[max(len(s.Missing)-maxGaps, 0):]
	return a
}
