package data

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/quote"
)

// This file has what is particular to multi-label sets, whose images may have several labels or none.
//
// Splits and samples are stratified: each class gives its share. Here an image's stratum is its rarest
// label, which chance would most likely miss, and the images with no label are a stratum of their own.

// NoLabel is the [Set.Label] of an image that shows none of a multi-label set's classes.
const NoLabel = -1

// MultiLabel reports whether the images may have several labels, or none.
func (s *Set) MultiLabel() bool { return s.multiLabel }

// Labels lists image i's classes, in their order. Treat it as read-only.
func (s *Set) Labels(i int) []int {
	if s.multiLabel {
		return s.items[i].labels
	}
	return []int{s.items[i].label}
}

// LabelNames is [Set.Labels] by name. It is never nil.
func (s *Set) LabelNames(i int) []string {
	names := []string{}
	for _, label := range s.Labels(i) {
		names = append(names, s.classes[label])
	}
	return names
}

// CheckOneClass refuses images with several labels or none, on behalf of a task that would misread them.
func (s *Set) CheckOneClass(task string) error {
	for i, it := range s.items {
		if s.multiLabel && len(it.labels) != 1 {
			return fmt.Errorf("%s takes one class for each image, and this data is multi-label: %s has %s",
				task, it.Name, quote.Count(len(s.Labels(i)), "label"))
		}
	}
	return nil
}

// classNames lists the classes of an example of either kind.
func (e *Example) classNames() []string {
	if e.Classes != nil {
		return e.Classes
	}
	return []string{e.Class}
}

// stratify gives each image of a multi-label set its stratum.
func (s *Set) stratify() {
	counts := s.Counts()
	for i := range s.items {
		it := &s.items[i]
		if it.label = len(s.classes); len(it.labels) > 0 {
			it.label = slices.MinFunc(it.labels, func(a, b int) int { return cmp.Compare(counts[a], counts[b]) })
		}
	}
}

// strata names the classes, and then the images with no label.
func (s *Set) strata() []string { return append(s.Classes(), "") }

func (s *Set) stratum(i int) int { return s.items[i].label }

func (s *Set) stratumCounts() []int {
	counts := make([]int, len(s.classes)+1)
	for _, it := range s.items {
		counts[it.label]++
	}
	return counts
}

// renumberLabels gives a multi-label set other classes. A label whose new number is negative is taken
// off its images, and an image that had no other is dropped.
func (s *Set) renumberLabels(classes []string, numbers []int) *Set {
	view := s.with(nil)
	view.classes = classes
	for _, it := range s.items {
		old := it.labels
		it.labels = nil
		for _, label := range old {
			if numbers[label] >= 0 {
				it.labels = append(it.labels, numbers[label])
			}
		}
		if it.labels = distinct(it.labels); len(it.labels) > 0 || len(old) == 0 {
			view.items = append(view.items, it)
		}
	}
	view.stratify()
	return view
}

// takeUnlessLast takes some images' labels off the counts that are left, unless one would reach zero.
func (s *Set) takeUnlessLast(images, left []int) (taken bool) {
	add := func(amount int) (emptied bool) {
		for _, i := range images {
			for _, label := range s.items[i].labels {
				left[label] += amount
				emptied = emptied || left[label] == 0
			}
		}
		return emptied
	}
	if add(-1) {
		add(1)
		return false
	}
	return true
}

// LabelReport says how far a set is multi-label.
type LabelReport struct {
	Several int    `json:"several"`           // the images with more than one label
	None    int    `json:"none"`              // those with no label
	Example string `json:"example,omitempty"` // the first with more than one
}

func (s *Set) labelReport() *LabelReport {
	if !s.multiLabel {
		return nil
	}
	r := new(LabelReport)
	for _, it := range s.items {
		if len(it.labels) > 1 {
			r.Several, r.Example = r.Several+1, cmp.Or(r.Example, it.Name)
		} else if len(it.labels) == 0 {
			r.None++
		}
	}
	return r
}

// String names an example, since one stray row is enough to make a table multi-label.
func (r *LabelReport) String() string {
	text := fmt.Sprintf("multi-label data: %s with several labels", quote.Count(r.Several, "image"))
	if r.Several > 0 {
		text += ", such as " + r.Example
	}
	if r.None > 0 {
		text += fmt.Sprintf("; %d with no label, taken to show none of the classes", r.None)
	}
	return text
}
