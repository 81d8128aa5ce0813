package filesink

import (
	"cmp"
	"io"
	"slices"
)

// convertParts closes the parts whose format can be written only once they are complete. Each is
// surveyed before any is converted, so the files of a one-shot run all get types that suit them all.
func (s *sink) convertParts() (err error) {
	parts := s.unconverted
	if len(parts) == 0 {
		return nil
	}
	if s.converter == nil {
		if s.converter, err = s.config.NewConverter(!s.isPlain(), s.head.Converted, s.env.Warn); err != nil {
			return err
		}
	}
	// The order of the columns must not depend on that of a map.
	slices.SortFunc(parts, func(a, b *part) int { return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.Key, b.Key)) })
	for _, p := range parts {
		staged, err := p.readStaged()
		if err == nil {
			err = s.converter.Survey(staged.SectionReader)
			staged.close()
		}
		if err != nil {
			return p.failure(err)
		}
	}
	for _, p := range parts {
		if err := p.finish(func(old *io.SectionReader) error { return s.converter.Convert(p, old) }); err != nil {
			return p.failure(err)
		}
		s.close(p)
	}
	s.unconverted, s.head.Converted = nil, s.converter.Memory()
	return nil
}
