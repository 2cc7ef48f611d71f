package dataset

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// columns says where a table keeps what. A column that it lacks is -1.
type columns struct {
	header                    []string // nil if the file has none
	path, label, split, group int
	pixels                    []int // nil if images are given by path
	oneHot                    []int // a column of 0 and 1 for each class, in place of label
	ragged                    bool  // further labels take further cells
}

// The names that a column may have, the likeliest first, without case, spaces, hyphens and underscores.
var (
	labelHeadings = strings.Fields("label labels class classname category target digit species y " +
		"classes classid categoryid labelname findinglabels tags breed diagnosis dx")
	pathHeadings  = strings.Fields("path filepath imagepath filename file imagename image img imageid name id")
	splitHeadings = strings.Fields("split part subset")
	groupHeadings = strings.Fields("group")
	pixelHeading  = regexp.MustCompile(`^(pixel|pix|px|p)?\d+(x\d+)?$`)
	// plainLabelHeading matches the headings that can mean nothing but the label.
	plainLabelHeading = regexp.MustCompile(`^(label|class)`)
	headingNoise      = strings.NewReplacer(" ", "", "\u00a0", "", "_", "", "-", "")
)

// leastPixels tells a row of pixels from a row with a few numbers.
const leastPixels = 4

var errNoColumns = errors.New("found no labelled images; expected the columns path,label or label,pixel0,pixel1 and so on")

// heading is a cell of the header in the form of the lists above.
func heading(cell string) string { return headingNoise.Replace(strings.ToLower(cell)) }

// findColumns reads the header, or else the first row of data, with the row above it if that may be
// a header in words of its own. It returns nil for a row that is neither, such as a title.
func findColumns(above, row []string, isImage func(cell string) bool) (*columns, error) {
	var filled, paths, levels []int
	for i, cell := range row {
		if cell != "" {
			filled = append(filled, i)
		}
		if hasImageExtension(cell) {
			paths = append(paths, i)
		}
		if _, ok := parseLevel(cell); ok {
			levels = append(levels, i)
		}
	}
	if len(filled) < 2 {
		return nil, nil
	}
	found := knownColumns(row)
	isHeader := len(paths) == 0 && found.label >= 0 && (found.path >= 0 || found.pixels != nil)
	if !isHeader {
		found = knownColumns(above)
		switch {
		case above == nil && len(paths) == 0 && len(levels) > leastPixels: // A pixel is no image's id.
		case found.path < 0 || found.path >= len(row) || !isImage(row[found.path]):
			found.path = findPath(row, filled, paths, isImage)
		}
		found.pixels = nil
	}
	switch {
	case isHeader:
	case found.path >= 0 && most(filled, func(i int) bool { return i < len(above) && above[i] != "" }):
		return found, nil
	case found.path >= 0:
		return columnsWithoutHeader(row, filled, found.path)
	case len(filled) > leastPixels && len(levels) >= len(filled)-1:
		if isSquare(len(filled)) {
			return nil, errNoColumns // pixels alone
		}
		found = &columns{path: -1, label: filled[0], split: -1, group: -1, pixels: filled[1:]}
	default:
		return nil, nil
	}
	if !isSquare(len(found.pixels)) {
		return nil, fmt.Errorf("%d pixels a row do not make a square grey image; store other images as files", len(found.pixels))
	}
	return found, nil
}

// findPath picks the cell that names an image, or returns -1.
func findPath(row []string, filled, withExtension []int, isImage func(string) bool) int {
	if len(withExtension) > 0 {
		return withExtension[0]
	}
	// An id without an extension comes first, or after a data frame's index.
	first := filled[:2]
	if areNumbers(row[first[0]:first[0]+1]) && len(filled) > 2 {
		first = filled[1:2]
	}
	for _, i := range first {
		if isImage(row[i]) {
			return i
		}
	}
	return -1
}

func columnsWithoutHeader(row []string, filled []int, path int) (*columns, error) {
	others := slices.DeleteFunc(filled, func(i int) bool { return i == path })
	if len(others) > 1 && !isLabelAndBox(row[others[0]:others[len(others)-1]+1]) || hasImageExtension(row[others[0]]) {
		return nil, errors.New(`cannot tell which column holds the label; add a header row that names "path" and "label"`)
	}
	return &columns{path: path, label: others[0], split: -1, group: -1, ragged: len(others) == 1 && others[0] > path}, nil
}

// isLabelAndBox reports whether cells are a word and the sides of a box, as in Tiny ImageNet.
func isLabelAndBox(cells []string) bool {
	return len(cells) > 3 && !areNumbers(cells[:1]) && most(cells[1:], func(cell string) bool { return areNumbers([]string{cell}) })
}

func areNumbers(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool {
		_, err := strconv.ParseFloat(cell, 64)
		return err != nil
	})
}

func isSquare(n int) bool {
	side := int(math.Sqrt(float64(n)))
	return side*side == n
}

// knownColumns finds the columns whose headings it knows.
func knownColumns(row []string) *columns {
	headings := make([]string, len(row))
	var pixels []int
	for i, cell := range row {
		headings[i] = heading(cell)
		if pixelHeading.MatchString(headings[i]) {
			pixels = append(pixels, i)
		}
	}
	find := func(names []string) int {
		for _, name := range names {
			if i := slices.Index(headings, name); i >= 0 {
				return i
			}
		}
		return -1
	}
	if len(pixels) < leastPixels {
		pixels = nil
	}
	// Sorted by name, as data frames do it, pixel10 comes before pixel2.
	slices.SortStableFunc(pixels, func(i, j int) int { return slices.Compare(pixelPlace(headings[i]), pixelPlace(headings[j])) })
	return &columns{
		header: slices.Clone(row), pixels: pixels,
		path: find(pathHeadings), label: find(labelHeadings), split: find(splitHeadings), group: find(groupHeadings),
	}
}

// pixelPlace gives the numbers in a heading such as pixel12 or 3x28.
func pixelPlace(heading string) (place []int) {
	for digits := range strings.FieldsFuncSeq(heading, func(r rune) bool { return r < '0' || r > '9' }) {
		number, _ := strconv.Atoi(digits) // One that is too large comes last.
		place = append(place, number)
	}
	return place
}
