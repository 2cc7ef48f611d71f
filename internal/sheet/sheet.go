// Package sheet writes CSV files for people to open, correct and save in a spreadsheet.
//
// The last heading of a sheet is a checksum of the rest. A sheet that still matches it holds nobody's
// corrections, and only such a sheet is ever replaced.
package sheet

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/cnn/cnn/internal/atomicfile"
)

// byteOrderMark tells Excel that the text is UTF-8.
const byteOrderMark = "\ufeff"

var (
	kind            = atomicfile.Kind{Name: "an unedited sheet", Recognise: isUnedited}
	checksumHeading = regexp.MustCompile(`,cnn:[0-9a-f]{8}\n`)
)

// Check reports why [Write] could not write to path, and changes nothing.
func Check(path string) error { return kind.Check(path) }

// Write writes a sheet. A cell is a string, which stays text, a number, a bool, or nil for an empty one.
// Rows may be shorter than the header.
func Write(path string, header []string, rows iter.Seq[[]any]) error {
	var text bytes.Buffer
	text.WriteString(byteOrderMark)
	lines := csv.NewWriter(&text) // Writing to memory cannot fail.
	cells := make([]string, len(header)+1)
	for i, heading := range header {
		cells[i] = escape(heading)
	}
	_ = lines.Write(cells[:len(header)])
	lines.Flush()
	headerEnd := text.Len() - len("\n")
	for row := range rows {
		clear(cells)
		for i, cell := range row {
			cells[i] = format(cell)
		}
		_ = lines.Write(cells)
	}
	lines.Flush()
	before, after := text.Bytes()[:headerEnd], text.Bytes()[headerEnd+len("\n"):]
	return kind.Write(path, func(w io.Writer) error {
		_, err := io.Copy(w, io.MultiReader(bytes.NewReader(before), bytes.NewReader(checksum(before, after)), bytes.NewReader(after)))
		return err
	})
}

func format(cell any) string {
	switch cell := cell.(type) {
	case nil:
		return ""
	case int:
		return strconv.Itoa(cell)
	case bool: // A spreadsheet would translate true and false.
		if cell {
			return "yes"
		}
		return "no"
	case float32:
		return format(float64(cell))
	case float64:
		return strconv.FormatFloat(cell, 'f', 6, 64)
	}
	return escape(fmt.Sprint(cell))
}

// checksum gives the end of the header, from the text on either side of it.
func checksum(before, after []byte) []byte {
	return fmt.Appendf(nil, ",cnn:%08x\n", crc32.Update(crc32.ChecksumIEEE(before), crc32.IEEETable, after))
}

func isUnedited(content *io.SectionReader) bool {
	const longestHeader = 1 << 20
	at := checksumHeading.FindIndex(atomicfile.Head(content, longestHeader))
	if at == nil {
		return false
	}
	text := make([]byte, content.Size())
	_, err := content.ReadAt(text, 0)
	return err == nil && bytes.Equal(text[at[0]:at[1]], checksum(text[:at[0]], text[at[1]:]))
}

// Path spells a file's path for the sheet at sheetPath, whose reader starts from the sheet's folder. It is
// relative for a file under that folder, so that they can move together, and else absolute.
func Path(sheetPath, file string) string {
	folder, folderErr := filepath.Abs(filepath.Dir(sheetPath))
	absolute, err := filepath.Abs(file)
	if folderErr != nil || err != nil { // The working directory is gone.
		return file
	}
	if relative, err := filepath.Rel(folder, absolute); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return absolute
}
