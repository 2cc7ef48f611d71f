package sheet

import (
	"regexp"
	"strings"

	"github.com/cnn/cnn/internal/classname"
)

// A spreadsheet runs a cell that looks like a formula, and rewrites one that looks like a value: 007
// comes back as 7, and 3-4 as a date. An apostrophe in front keeps either as text.
var (
	formula = regexp.MustCompile(`^[=+\-@\s]`)
	value   = regexp.MustCompile(`(?i)^(true|false|` + valuePart + `*\d` + valuePart + `*)$`)
	// wholeNumber matches the values that come back as they were. Longer ones get an exponent.
	wholeNumber = regexp.MustCompile(`^(0|[1-9]\d{0,10})$`)
)

// valuePart is a piece of a number, an amount, a date or a time.
const valuePart = `(\d(e|t| ?[ap]m)?|[ .,:/%()+\-\p{Sc}]|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|` +
	`aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)`

func needsApostrophe(text string) bool {
	text = strings.TrimLeft(text, "'") // So that [Plain] can tell the text's own apostrophes from ours.
	return formula.MatchString(text) || value.MatchString(text) && !wholeNumber.MatchString(text)
}

// escape gives the cell that a spreadsheet keeps as text.
func escape(text string) string {
	if text = classname.Printable(text); needsApostrophe(text) {
		return "'" + text
	}
	return text
}

// Plain takes off the apostrophe that [Write] puts before a text. Any other cell passes unchanged.
func Plain(cell string) string {
	if text, found := strings.CutPrefix(cell, "'"); found && needsApostrophe(text) {
		return text
	}
	return cell
}
