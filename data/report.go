package data

import (
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/dataset"
)

// Report describes a prepared set and its faults. Its lists are never nil.
type Report struct {
	Images  int           `json:"images"`
	Classes []ClassReport `json:"classes"`
	Width   Spread        `json:"width"`
	Height  Spread        `json:"height"`

	MultiLabel *LabelReport `json:"multi_label,omitempty"` // nil unless the set is

	Skipped      []Skipped `json:"skipped"`
	EmptyClasses []string  `json:"empty_classes"` // folders with no image

	// Each of these lists groups of files.
	Duplicates [][]string `json:"duplicates"`  // the same content
	Conflicts  [][]string `json:"conflicts"`   // duplicates that are in more than one class
	Leaks      [][]string `json:"leaks"`       // copies and near copies that are both in the train part and in another
	LookAlikes [][]string `json:"look_alikes"` // nearly identical pictures, not all duplicates
}

// ClassReport counts one class's images.
type ClassReport struct {
	Name       string `json:"name"`
	Images     int    `json:"images"`
	Train      int    `json:"train"`
	Validation int    `json:"val"`
	Test       int    `json:"test"`
	AllAlike   bool   `json:"all_alike,omitempty"` // nearly all of them are look-alikes of each other

	likeSplit bool // it is called train, and has folders of its own
}

// Spread sums up a list of sizes.
type Spread struct {
	Min    int `json:"min"`
	Median int `json:"median"`
	Max    int `json:"max"`
}

func spreadOf(values []int) Spread {
	return Spread{Min: slices.Min(values), Median: median(values), Max: slices.Max(values)}
}

// Report describes the set. Before Prepare, only its counts are known.
func (s *Set) Report() Report {
	r := Report{
		Images: s.Len(), Classes: []ClassReport{}, Skipped: s.Skipped(), EmptyClasses: append([]string{}, s.emptyClasses...),
		Duplicates: [][]string{}, Conflicts: [][]string{}, Leaks: [][]string{}, LookAlikes: [][]string{},
		MultiLabel: s.labelReport(),
	}
	counts, train, val, test := s.Counts(), s.Only(Train).Counts(), s.Only(Validation).Counts(), s.Only(Test).Counts()
	for label, name := range s.classes {
		r.Classes = append(r.Classes, ClassReport{
			Name: name, Images: counts[label], Train: train[label], Validation: val[label], Test: test[label],
		})
	}
	for _, it := range s.items {
		nested := it.subfolder != "" && strings.Contains(it.path, it.Class+"/"+it.subfolder+"/")
		if nested && dataset.PartNamed(it.Class) == dataset.Train {
			r.Classes[it.label].likeSplit = true
		}
	}
	if !s.prepared() || s.Len() == 0 {
		return r
	}
	widths, heights := make([]int, s.Len()), make([]int, s.Len())
	for i, it := range s.items {
		widths[i], heights[i] = it.width, it.height
	}
	r.Width, r.Height = spreadOf(widths), spreadOf(heights)

	for _, members := range s.copies() {
		group := s.Subset(members)
		r.Duplicates = append(r.Duplicates, group.names())
		if slices.ContainsFunc(group.items, func(it item) bool {
			return it.label != group.stratum(0) || !slices.Equal(it.labels, group.items[0].labels)
		}) {
			r.Conflicts = append(r.Conflicts, group.names())
		}
	}
	alike := s.nearCopies()
	for _, members := range s.copies() {
		alike.Join(members...)
	}
	for _, members := range alike.Shared() {
		if group := s.Subset(members); group.has(Train) && (group.has(Validation) || group.has(Test)) {
			r.Leaks = append(r.Leaks, group.names())
		}
	}
	s.joinFrames(alike, func(int, int) bool { return true })
	strata := s.stratumCounts()
	for _, members := range alike.Shared() {
		group := s.Subset(members)
		if slices.ContainsFunc(group.items, func(it item) bool { return it.hash != group.items[0].hash }) {
			r.LookAlikes = append(r.LookAlikes, group.names())
			for _, label := range s.uniformClasses(members, strata) {
				if label < len(r.Classes) {
					r.Classes[label].AllAlike = true
				}
			}
		}
	}
	return r
}

func (s *Set) names() []string {
	names := make([]string, s.Len())
	for i, it := range s.items {
		names[i] = it.Name
	}
	return names
}
