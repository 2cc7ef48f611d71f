package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cnn/cnn/internal/sheet"
)

// row is a line of a table.
type row struct {
	cells []string
	line  int
}

func (r row) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return strings.Clone(r.cells[column]) // a cell would keep its whole line in memory
}

// addRow takes in a title, the header or an image. A faulty image is skipped; an error ends the reading.
func (t *table) addRow(cells []string, line int) (err error) {
	for i := range cells {
		cells[i] = sheet.Plain(strings.TrimSpace(cells[i]))
	}
	if !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
		return nil
	}
	if t.columns == nil {
		if t.columns, err = t.findColumns(cells); t.columns == nil {
			if knownColumns(t.above).path < 0 || knownColumns(cells).path >= 0 { // A row of units may follow the header.
				t.above = slices.Clone(cells)
			}
			return err
		}
	}
	switch {
	case slices.Equal(cells, t.columns.header):
	case t.columns.pixels != nil:
		return t.addEntry(row{cells, line})
	default: // Where the labels are, and what divides them, shows only in the whole table.
		t.rows = append(t.rows, row{slices.Clone(cells), line})
	}
	return nil
}

var errNotUTF8 = errors.New(`the text is not UTF-8; save the file as "CSV UTF-8"`)

// addEntry reads a row of data. The entry's path is still as the table spells it.
func (t *table) addEntry(r row) error {
	name, location, split := t.rowName(r.line), r.cell(t.columns.path), r.cell(t.columns.split)
	labels, err := t.labelsIn(r)
	if strings.ContainsRune(strings.Join(labels, "")+location, utf8.RuneError) {
		return errNotUTF8
	}
	part := PartNamed(split)
	var e Entry
	switch {
	case err != nil:
	case len(labels) == 0 && !t.meansNone(r):
		err = errors.New("the row has no label")
	case split != "" && part == "":
		err = fmt.Errorf("the split %q is not train, val or test", split)
	case t.columns.pixels != nil:
		e, err = pixelRow(name, labels[0], r.cells, t.columns.pixels)
	case location == "":
		err = errors.New("the row has no path")
	default:
		e.Path, e.Labels = strings.ReplaceAll(location, `\`, "/"), labels
	}
	if err != nil {
		t.Skipped = append(t.Skipped, Skip(name, err))
		return nil
	}
	e.Part, e.Group, e.Row, e.header = part, r.cell(t.columns.group), name, t.columns.header
	t.Entries = append(t.Entries, e)
	return nil
}

func pixelRow(name, class string, row []string, columns []int) (Entry, error) {
	if len(row) <= slices.Max(columns) {
		return Entry{}, fmt.Errorf("the row has too few cells for %d pixels", len(columns))
	}
	if number, ok := parseLevel(class); ok { // a table of floats has the digit 7 as 7.0
		class = strconv.Itoa(int(number))
	}
	pixels := make([]uint8, len(columns))
	for i, column := range columns {
		level, ok := parseLevel(row[column])
		if !ok {
			return Entry{}, fmt.Errorf("column %d holds %q, not a whole number from 0 to 255", column+1, row[column])
		}
		pixels[i] = level
	}
	return pixelEntry(name, class, pixels, int(math.Sqrt(float64(len(pixels))))), nil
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
