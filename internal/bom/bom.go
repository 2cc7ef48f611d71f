// Package bom reads text that may begin with a byte-order mark, as Windows programs write it: in UTF-8 or UTF-16.
package bom

import (
	"bytes"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader gives r's text in UTF-8 and without its mark. Text that has no mark passes unchanged, valid or not.
func Reader(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

var marks = [][]byte{[]byte("\ufeff"), {0xff, 0xfe}, {0xfe, 0xff}}

// Decode is [Reader] for bytes. It does not copy those that have no mark, which may be a large image.
func Decode(text []byte) []byte {
	if !slices.ContainsFunc(marks, func(mark []byte) bool { return bytes.HasPrefix(text, mark) }) {
		return text
	}
	decoded, _ := io.ReadAll(Reader(bytes.NewReader(text))) // Bad UTF-16 becomes U+FFFD, and is no error.
	return decoded
}
