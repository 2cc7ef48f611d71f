package dataset

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/cnn/cnn/internal/limit"
)

func isCSV(name string) bool { return hasSuffix(name, ".csv", ".tsv", ".csv.gz", ".tsv.gz") }

// macLineEnds reads what Excel saves as "CSV (Macintosh)".
var macLineEnds = runes.Map(func(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
})

// readCSV takes in the rows of a text whose cells are divided by commas or the like.
func (t *table) readCSV(r io.Reader) error {
	const sampleBytes, mostTitleRows = 1 << 18, 50
	text := bufio.NewReaderSize(r, sampleBytes)
	sample, err := text.Peek(sampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var lines io.Reader = text
	if !bytes.ContainsRune(sample, '\n') {
		sample, _, _ = transform.Bytes(macLineEnds, sample)
		lines = transform.NewReader(text, macLineEnds)
	}
	limited := &io.LimitedReader{R: lines}
	separator := findSeparator(sample)
	rows := newCSVReader(limited, separator)
	for count := 0; t.columns != nil || count < mostTitleRows; count++ {
		limited.N = limit.RowBytes
		row, err := rows.Read()
		switch {
		case limited.N == 0:
			return fmt.Errorf("row %d is over the limit of %d MiB; look for a quote that is never closed", count+1, limit.RowBytes>>20)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case count > limit.DataEntries:
			return errTooManyEntries
		}
		line, _ := rows.FieldPos(0)
		if separator == ' ' {
			row = joinWords(row)
		}
		if err := t.addRow(row, line); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	return errNoColumns
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = separator, -1, true
	rows.TrimLeadingSpace = separator != '\t'
	return rows
}

// findSeparator picks the one that divides the most of the sample's rows. Names and titles have
// spaces too, so the space must divide far more than any other.
func findSeparator(sample []byte) (best rune) {
	mostDivided := -1
	for _, separator := range "\t;,| " {
		divided, rows := 0, newCSVReader(bytes.NewReader(sample), separator)
		for range 100 {
			if row, err := rows.Read(); err == nil && len(row) > 1 {
				divided++
			}
		}
		if divided > mostDivided && (separator != ' ' || divided > 2*mostDivided) {
			best, mostDivided = separator, divided
		}
	}
	return best
}

// joinWords puts together the path and the label of a row that was divided at its spaces, such as
// "my pets/1.jpg sea horse". Numbers alone stay cells, since they may be pixels, flags or a box.
func joinWords(words []string) []string {
	end := slices.IndexFunc(words, hasImageExtension) + 1
	if end == 0 || end == len(words) {
		return words
	}
	location, rest := strings.Join(words[:end], " "), words[end:]
	if !areNumbers(rest) && !isLabelAndBox(rest) {
		return []string{location, strings.TrimSpace(strings.Join(rest, " "))}
	}
	return append([]string{location}, rest...)
}
