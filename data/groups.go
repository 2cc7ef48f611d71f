package data

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// group is images that must stay on one side of a split.
type group struct {
	members []int
	// key orders the groups at random. It follows from the group's name or content, so other images
	// do not change it.
	key      uint64
	exposure exposure // the highest of its members
}

// groups divides a prepared set by its copies, its look-alikes and its named groups.
func (s *Set) groups(config SplitConfig) ([]group, error) {
	names, err := s.groupNames(config.GroupBy)
	if err != nil {
		return nil, err
	}
	exposures := s.exposures(config.Seen)
	alike := s.nearCopies()
	s.joinFrames(alike, func(i, j int) bool { return names[i] == "" || names[j] == "" }) // Names overrule a guess.
	all := newGrouping(s.Len())
	for _, members := range s.copies() {
		all.join(members...)
	}
	all.joinNamed(names)
	settled := func(i int) bool { return names[i] != "" || exposures[i] == wasHeldOut || exposures[i] == trainedOn }
	for _, members := range s.divideLookAlikes(alike, settled) {
		all.join(members...)
	}

	var groups []group
	for _, members := range all.list() {
		g, content, name := group{members: members}, ^uint64(0), ""
		for _, i := range members {
			content, name, g.exposure = min(content, s.items[i].hash), max(name, names[i]), max(g.exposure, exposures[i])
		}
		if name != "" {
			content = xxhash.Sum64String(name)
		}
		g.key = randomKey(config.Seed^content, forSplitting, 0, int(config.Seed))
		groups = append(groups, g)
	}
	return groups, nil
}

// nearCopies joins the images, of any classes, whose fingerprints match.
func (s *Set) nearCopies() grouping {
	prints, images := s.fingerprints()
	index, originals := newFingerprintIndex(prints), make([][]int, len(prints))
	_ = inParallel(context.Background(), len(prints), nil, func(_ *resizer, i int) { originals[i] = index.originals(&prints[i], i) })
	groups := newGrouping(s.Len())
	for i, found := range originals {
		for _, j := range found {
			groups.join(images[i], images[j])
		}
	}
	return groups
}

// divideLookAlikes lists the groups of look-alikes. One that fills a class would leave nothing for
// the other side, so it is cut into stretches of neighbours, without the images whose side is settled.
func (s *Set) divideLookAlikes(alike grouping, settled func(i int) bool) (groups [][]int) {
	counts := s.Counts()
	for _, members := range alike.several() {
		if s.filledClasses(members, counts) == nil {
			groups = append(groups, members)
			continue
		}
		for _, ofClass := range s.byClass(slices.DeleteFunc(members, settled)) {
			groups = append(groups, stretches(ofClass)...)
		}
	}
	return groups
}

func (s *Set) byClass(members []int) map[int][]int {
	byClass := map[int][]int{}
	for _, i := range members {
		byClass[s.Label(i)] = append(byClass[s.Label(i)], i)
	}
	return byClass
}

// filledClasses lists the classes of which look-alikes are nearly all, as under a fixed camera.
func (s *Set) filledClasses(members, counts []int) (labels []int) {
	for label, ofClass := range s.byClass(members) {
		if len(ofClass) > 1 && 10*len(ofClass) > 9*counts[label] {
			labels = append(labels, label)
		}
	}
	return labels
}

// stretches cuts a list into ten.
func stretches(members []int) (parts [][]int) {
	const count = 10
	for i := range count {
		parts = append(parts, members[i*len(members)/count:(i+1)*len(members)/count])
	}
	return parts
}

// groupNames gives each image's group, or "" where it has none.
func (s *Set) groupNames(groupBy string) ([]string, error) {
	nameOf, err := groupNamer(groupBy)
	if err != nil {
		return nil, err
	}
	names := make([]string, s.Len())
	for i, it := range s.items {
		names[i] = nameOf(it.Example)
	}
	if groupBy != "" && len(names) > 0 && slices.Max(names) == "" {
		return nil, fmt.Errorf("--group-by %q puts no image in a group; their paths look like %q", groupBy, s.items[0].path)
	}
	return names, nil
}

// groupColumn gives the groups that the data itself names.
func (s *Set) groupColumn() []string {
	names, _ := s.groupNames("") // Only a pattern can be wrong.
	return names
}

func groupNamer(groupBy string) (func(*Example) string, error) {
	switch groupBy {
	case "":
		return func(e *Example) string { return e.Group }, nil
	case "subfolder":
		return func(e *Example) string { return e.subfolder }, nil
	}
	pattern, err := regexp.Compile(groupBy)
	if err != nil {
		return nil, fmt.Errorf("--group-by takes \"subfolder\" or a regular expression: %w", err)
	}
	return func(e *Example) string {
		if match := pattern.FindStringSubmatch(e.path); match != nil {
			return match[min(1, len(match)-1)]
		}
		return ""
	}, nil
}
