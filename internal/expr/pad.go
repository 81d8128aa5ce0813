package expr

import (
	"strings"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/record"
)

func padLeft(args arguments) (record.Value, error) {
	text, padding, err := paddingFor(args)
	if strings.HasPrefix(padding, "0") && (strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+")) {
		return record.Text(text[:1] + padding + text[1:]), err
	}
	return record.Text(padding + text), err
}

func padRight(args arguments) (record.Value, error) {
	text, padding, err := paddingFor(args)
	return record.Text(text + padding), err
}

func paddingFor(args arguments) (text, padding string, _ error) {
	text, with := args[0].Borrowed(), textOr(args[2], " ")
	switch width, err := wholeNumber(args[1], 0); {
	case err != nil:
		return "", "", err
	case utf8.RuneCountInString(with) != 1:
		return "", "", badValue("padding is one character, not %s", args[2].Excerpt())
	case width > record.MaxSize/len(with):
		return "", "", record.Oversized()
	default:
		return text, strings.Repeat(with, max(width-utf8.RuneCountInString(text), 0)), nil
	}
}
