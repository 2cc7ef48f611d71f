// Package dataset lists the images of a data set on disk, with their labels and splits. It decodes none.
//
// A folder (walk.go) or an archive (archive*.go) is first listed as a tree, so that each layout is read
// the same from both. The labels then come from class folders (folders.go), IDX files (idx.go) or tables
// (table*.go, in the formats of csv.go and jsonl.go). table_choice.go decides where a tree holds several of these.
package dataset

import (
	"image"
	"io"

	"github.com/cnn/cnn/internal/classname"
)

// Part is one of a data set's own splits. It is empty where the layout does not say.
type Part string

// The parts.
const (
	Train      Part = "train"
	Validation Part = "val"
	Test       Part = "test"
)

// Entry is an image as a layout lists it. It has either Image or Read.
type Entry struct {
	Name      string // for messages: its path as users know it, or its place in a file of many
	Path      string // below the data set's root, with slashes; empty for a row of pixels
	Subfolder string // the first folder below its class's, or its folder if a table lists it
	Row       string // the table and the line that list it, if any do

	Labels []string // none only from [List], or from a multi-label table
	Part   Part
	Group  string // from a table's group column
	Source int    // which of the data sets given to [Merge] it is from

	Image image.Image                   // a row of an IDX or CSV file of pixels
	Read  func() ([]byte, error)        // returns an image file; safe for concurrent use
	Open  func() (io.ReadCloser, error) // opens what Read returns; may be nil

	header []string // of the table that lists it
}

// Skipped is a file or a row that could not be used.
type Skipped struct{ File, Reason string }

// Contents is what a folder, an archive or a table holds.
type Contents struct {
	Entries      []Entry
	Skipped      []Skipped
	EmptyClasses []string  // class folders with no image
	Notes        []string  // sentences on where the entries depart from their sources
	Archive      io.Closer // what the entries read from, if they are in one
}

// Close releases the archive, if there is one.
func (c Contents) Close() error {
	if c.Archive == nil {
		return nil
	}
	return c.Archive.Close()
}

// labelsOf gives the keys of the entries' labels.
func labelsOf(entries []Entry) map[string]bool {
	labels := map[string]bool{}
	for _, e := range entries {
		for _, label := range e.Labels {
			labels[classname.Key(label)] = true
		}
	}
	return labels
}

// most reports whether over half of the items pass a test.
func most[T any](items []T, test func(T) bool) bool {
	passed := 0
	for _, item := range items {
		if test(item) {
			passed++
		}
	}
	return 2*passed > len(items)
}
