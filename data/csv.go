package data

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/cnn/cnn/internal/limit"
)

func isCSV(name string) bool { return hasSuffix(name, ".csv", ".tsv", ".csv.gz", ".tsv.gz") }

// csvSet reads one CSV file, or several that are named after their parts.
func (t *tree) csvSet(ctx context.Context, files []file) (*Set, error) {
	several := len(files) > 1
	if several {
		files = slices.DeleteFunc(files, func(f file) bool { return partIn(path.Base(f.path)) == "" })
	}
	if len(files) == 0 {
		return nil, errors.New("it holds several CSV files; give the path of the one to read")
	}
	var examples []Example
	var skipped []Skipped
	for _, f := range files {
		table := csvTable{tree: t, path: f.path}
		if several {
			table.part = partIn(path.Base(f.path))
		}
		err := f.stream(ctx, table.read)
		switch {
		case errors.Is(err, errNoColumns) && table.part == Test: // competitions withhold these labels
			skipped = append(skipped, skip(t.name(f.path), err))
		case err != nil && len(t.files) > 0:
			return nil, named(f.path, err)
		case err != nil:
			return nil, err
		}
		examples, skipped = append(examples, table.examples...), append(skipped, table.skipped...)
	}
	if len(examples) == 0 {
		return nil, errNoColumns
	}
	return t.newSet(examples, skipped), nil
}

// csvTable is one CSV file being read.
type csvTable struct {
	tree     *tree
	path     string
	part     Part
	columns  *columns // nil until the header or the first row of data
	examples []Example
	skipped  []Skipped
}

// macLineEnds reads what Excel saves as "CSV (Macintosh)".
var macLineEnds = runes.Map(func(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
})

func (t *csvTable) read(r io.Reader) error {
	const sampleBytes, mostTitleRows = 1 << 18, 50
	text := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), sampleBytes)
	sample, err := text.Peek(sampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var lines io.Reader = text
	if !bytes.ContainsRune(sample, '\n') {
		sample, _, _ = transform.Bytes(macLineEnds, sample)
		lines = transform.NewReader(text, macLineEnds)
	}
	room := &io.LimitedReader{R: lines}
	rows := newCSVReader(room, findSeparator(sample))
	for count := 0; t.columns != nil || count < mostTitleRows; count++ {
		room.N = limit.RowBytes
		row, err := rows.Read()
		switch {
		case room.N == 0:
			return fmt.Errorf("row %d is over the limit of %d MiB; look for a quote that is never closed", count+1, limit.RowBytes>>20)
		case errors.Is(err, io.EOF):
			return t.finish()
		case err != nil:
			return err
		case count > limit.DataEntries:
			return errTooManyEntries
		}
		line, _ := rows.FieldPos(0)
		if err := t.addRow(row, line); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	return errNoColumns
}

func (t *csvTable) finish() error {
	switch {
	case t.columns == nil:
		return errNoColumns
	case len(t.examples)+len(t.skipped) == 0:
		return errors.New("the table has a header but no rows")
	}
	return mostFailed(t.skipped, len(t.examples)+len(t.skipped))
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = separator, -1, true
	rows.TrimLeadingSpace = separator != '\t'
	return rows
}

// findSeparator picks the one that divides the most of the sample's rows.
func findSeparator(sample []byte) (best rune) {
	most := -1
	for _, separator := range "\t;,|" {
		divided, rows := 0, newCSVReader(bytes.NewReader(sample), separator)
		for range 100 {
			if row, err := rows.Read(); err == nil && len(row) > 1 {
				divided++
			}
		}
		if divided > most {
			best, most = separator, divided
		}
	}
	return best
}
