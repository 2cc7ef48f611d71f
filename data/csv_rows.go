package data

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// missingLabels is what spreadsheets and data frames write for no value.
var missingLabels = []string{"", "NaN", "N/A", "n/a", "NULL", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"}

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
	return Example{
		Name: t.tree.name(location), Class: class, Read: t.tree.lookup(location).read,
		path: location, subfolder: path.Dir(location),
	}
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
