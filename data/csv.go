package data

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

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

// missingLabels is what spreadsheets and data frames write for no value.
var missingLabels = []string{"", "NaN", "N/A", "n/a", "NULL", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"}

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

// addRow takes in a title, the header or an image. A faulty image is skipped; an error ends the reading.
func (t *csvTable) addRow(row []string, line int) (err error) {
	for i := range row {
		row[i] = strings.TrimSpace(row[i])
	}
	if !slices.ContainsFunc(row, func(cell string) bool { return cell != "" }) {
		return nil
	}
	if t.columns == nil {
		if t.columns, err = findColumns(row); t.columns == nil {
			return err
		}
	}
	if slices.Equal(row, t.columns.header) {
		return nil
	}
	cell := func(column int) string {
		if column < 0 || column >= len(row) {
			return ""
		}
		return strings.Clone(row[column]) // a cell would keep its whole line in memory
	}
	class, location, split := cell(t.columns.label), cell(t.columns.path), cell(t.columns.split)
	class = strings.ReplaceAll(class, "\u00a0", " ") // Text pasted from a web page has no-break spaces.
	if strings.ContainsRune(class+location, utf8.RuneError) {
		return errors.New(`the text is not UTF-8; save the file as "CSV UTF-8"`)
	}
	name := t.tree.name(t.path) + ":" + strconv.Itoa(line)
	part := cmp.Or(partNames[strings.ToLower(split)], t.part)
	var example Example
	switch {
	case slices.Contains(missingLabels, class):
		err = errors.New("the row has no label")
	case split != "" && part == "":
		err = fmt.Errorf("the split %q is not train, val or test", split)
	case t.columns.pixels != nil:
		example, err = pixelExample(name, class, row, t.columns.pixels)
	case location == "":
		err = errors.New("the row has no path")
	default:
		example = t.pathExample(location, class)
	}
	if err != nil {
		t.skipped = append(t.skipped, skip(name, err))
		return nil
	}
	example.Part, example.Group = part, cell(t.columns.group)
	t.examples = append(t.examples, example)
	return nil
}

// pathExample finds an image from the CSV file's own folder.
func (t *csvTable) pathExample(location, class string) Example {
	if location = strings.ReplaceAll(location, `\`, "/"); !filepath.IsAbs(location) {
		location = path.Join(path.Dir(t.path), location)
	}
	return Example{Name: t.tree.name(location), Class: class, Read: t.tree.lookup(location).read, path: location, subfolder: path.Dir(location)}
}

func pixelExample(name, class string, row []string, columns []int) (Example, error) {
	if len(row) <= slices.Max(columns) {
		return Example{}, fmt.Errorf("the row has too few cells for %d pixels", len(columns))
	}
	if number, ok := parseLevel(class); ok { // a table of floats has the digit 7 as 7.0
		class = strconv.Itoa(int(number))
	}
	pixels := make([]uint8, len(columns))
	for i, column := range columns {
		level, ok := parseLevel(row[column])
		if !ok {
			return Example{}, fmt.Errorf("column %d holds %q, not a whole number from 0 to 255", column+1, row[column])
		}
		pixels[i] = level
	}
	return tableExample(name, class, pixels, int(math.Sqrt(float64(len(pixels))))), nil
}

// parseLevel reads a pixel, which a spreadsheet may have written as 12.0 or 12,00.
func parseLevel(cell string) (uint8, bool) {
	level, err := strconv.Atoi(cell)
	if err == nil {
		return uint8(level), level >= 0 && level <= 255
	}
	value, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return uint8(value), err == nil && value >= 0 && value <= 255 && value == math.Trunc(value)
}
