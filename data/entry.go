package data

import (
	"fmt"
	"slices"
)

// entry is an image as a layout lists it. Its Class is not yet set.
type entry struct {
	Example
	labels []string // one or more
	row    string   // the table and the line that list it, if any do
}

// contents is what a folder, an archive or a table holds.
type contents struct {
	entries      []entry
	skipped      []Skipped
	emptyClasses []string
}

// set gives each image its one class.
func (c contents) set() (*Set, error) {
	examples := make([]Example, len(c.entries))
	for i, e := range c.entries {
		if len(e.labels) > 1 {
			several := slices.DeleteFunc(slices.Clone(c.entries), func(e entry) bool { return len(e.labels) == 1 })
			return nil, fmt.Errorf("%s gives %s the labels %s. Several labels to an image (multi-label data) are not supported, "+
				"and %d of the %d images have several; keep one label for each",
				e.row, e.path, quoteSome(e.labels), len(several), len(c.entries))
		}
		examples[i] = e.Example
		examples[i].Class = e.labels[0]
	}
	set := newSet(examples)
	set.skipped, set.emptyClasses = c.skipped, c.emptyClasses
	return set, nil
}

// labelsOf gives the keys of the entries' labels.
func labelsOf(entries []entry) map[string]bool {
	labels := map[string]bool{}
	for _, e := range entries {
		for _, label := range e.labels {
			labels[classKey(label)] = true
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
