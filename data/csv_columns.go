package data

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// columns says where a CSV file keeps what. A column that it lacks is -1.
type columns struct {
	header                    []string // nil if the file has none
	path, label, split, group int
	pixels                    []int // nil if images are given by path
}

// The names that a column may have, the likeliest first, without case, spaces, hyphens and underscores.
var (
	labelHeadings = strings.Fields("label labels class classname category target digit species y")
	pathHeadings  = strings.Fields("path filepath imagepath filename file imagename image img imageid name id")
	splitHeadings = strings.Fields("split part subset")
	groupHeadings = strings.Fields("group")
	pixelHeading  = regexp.MustCompile(`^(pixel|pix|px|p)?\d+(x\d+)?$`)
	headingNoise  = strings.NewReplacer(" ", "", "\u00a0", "", "_", "", "-", "")
)

// leastPixels tells a row of pixels from a row with a few numbers.
const leastPixels = 4

var errNoColumns = errors.New("found no labelled images; expected the columns path,label or label,pixel0,pixel1 and so on")

// findColumns reads the header, or the first row of data if there is none. It returns nil for a
// row that is neither, such as a title.
func findColumns(row []string) (*columns, error) {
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
	found := &columns{path: -1, label: -1, split: -1, group: -1}
	switch {
	case len(filled) < 2:
		return nil, nil
	case len(paths) == 1 && len(filled) == 2:
		found.path, found.label = paths[0], filled[0]+filled[1]-paths[0]
		return found, nil
	case len(paths) > 0:
		return nil, errors.New(`cannot tell which column holds the label; add a header row that names "path" and "label"`)
	case found.readHeader(row):
	case len(filled) > leastPixels && len(levels) >= len(filled)-1:
		if isSquare(len(filled)) {
			return nil, errNoColumns // pixels alone
		}
		found.label, found.pixels = filled[0], filled[1:]
	default:
		return nil, nil
	}
	if !isSquare(len(found.pixels)) {
		return nil, fmt.Errorf("%d pixels a row do not make a square grey image; store other images as files", len(found.pixels))
	}
	return found, nil
}

func isSquare(n int) bool {
	side := int(math.Sqrt(float64(n)))
	return side*side == n
}

// readHeader fills c in if row names a label and either a path or pixels.
func (c *columns) readHeader(row []string) bool {
	headings := make([]string, len(row))
	var pixels []int
	for i, cell := range row {
		headings[i] = headingNoise.Replace(strings.ToLower(cell))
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
	label, path := find(labelHeadings), find(pathHeadings)
	if len(pixels) < leastPixels {
		pixels = nil
	}
	if label < 0 || path < 0 && pixels == nil {
		return false
	}
	// Sorted by name, as data frames do it, pixel10 comes before pixel2.
	slices.SortStableFunc(pixels, func(i, j int) int { return slices.Compare(pixelPlace(headings[i]), pixelPlace(headings[j])) })
	*c = columns{
		header: slices.Clone(row), pixels: pixels,
		path: path, label: label, split: find(splitHeadings), group: find(groupHeadings),
	}
	return true
}

// pixelPlace gives the numbers in a heading such as pixel12 or 3x28.
func pixelPlace(heading string) (place []int) {
	for digits := range strings.FieldsFuncSeq(heading, func(r rune) bool { return r < '0' || r > '9' }) {
		number, _ := strconv.Atoi(digits) // One that is too large comes last.
		place = append(place, number)
	}
	return place
}
