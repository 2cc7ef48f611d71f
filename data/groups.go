package data

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/nearcopy"
	"github.com/cnn/cnn/internal/setting"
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
	all := nearcopy.NewUnionFind(s.Len())
	for _, members := range s.copies() {
		all.Join(members...)
	}
	all.JoinNamed(names)
	settled := func(i int) bool { return names[i] != "" || exposures[i] == wasHeldOut || exposures[i] == trainedOn }
	whole, classWide := s.divideLookAlikes(alike, settled)
	for _, members := range whole {
		all.Join(members...)
	}
	strata := s.strata()
	for _, members := range classWide {
		if len(members) < 2*blockCount {
			continue // Blocks would be single images, which go by their content.
		}
		// One more image shifts the ends of each block, so its place names it and not its content.
		for place, block := range blocks(members) {
			for _, i := range block {
				names[i] = fmt.Sprint(classname.Key(strata[s.stratum(i)]), "\x00", place)
			}
			all.Join(block...)
		}
	}

	var groups []group
	for _, members := range all.Groups() {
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

// divideLookAlikes lists the groups of look-alikes. One that is nearly a whole class would leave nothing for the
// other side. It is listed apart, class by class and without the images whose side is settled, to be cut into blocks.
func (s *Set) divideLookAlikes(alike nearcopy.UnionFind, settled func(i int) bool) (whole, classWide [][]int) {
	counts := s.stratumCounts()
	for _, members := range alike.Shared() {
		if s.uniformClasses(members, counts) == nil {
			whole = append(whole, members)
			continue
		}
		for _, ofClass := range s.byClass(slices.DeleteFunc(members, settled)) {
			classWide = append(classWide, ofClass)
		}
	}
	return whole, classWide
}

// lookAlikeGroups is divideLookAlikes with the blocks cut.
func (s *Set) lookAlikeGroups(alike nearcopy.UnionFind) [][]int {
	groups, classWide := s.divideLookAlikes(alike, func(int) bool { return false })
	for _, members := range classWide {
		groups = append(groups, blocks(members)...)
	}
	return groups
}

func (s *Set) byClass(members []int) map[int][]int {
	byClass := map[int][]int{}
	for _, i := range members {
		byClass[s.stratum(i)] = append(byClass[s.stratum(i)], i)
	}
	return byClass
}

// uniformClasses lists the classes of which look-alikes are nearly all, as under a fixed camera.
func (s *Set) uniformClasses(members, counts []int) (labels []int) {
	for label, ofClass := range s.byClass(members) {
		if len(ofClass) > 1 && 10*len(ofClass) > 9*counts[label] {
			labels = append(labels, label)
		}
	}
	return labels
}

const blockCount = 10

// blocks cuts a list into contiguous runs, as blocked cross-validation does.
func blocks(members []int) (parts [][]int) {
	for i := range blockCount {
		parts = append(parts, members[i*len(members)/blockCount:(i+1)*len(members)/blockCount])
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
		return nil, setting.Errorf("%s %q puts no image in a group; their paths look like %q", groupBySetting, groupBy, s.items[0].path)
	}
	return names, nil
}

// Grouped gives each image the group that groupBy names, as in [SplitConfig]. A pattern that is not
// valid changes nothing; [Set.Split] and [Set.Apart] report it.
func (s *Set) Grouped(groupBy string) *Set {
	nameOf, err := groupNamer(groupBy)
	if groupBy == "" || err != nil {
		return s
	}
	items := slices.Clone(s.items)
	for i, it := range items {
		items[i].Example = new(*it.Example)
		items[i].Group = nameOf(it.Example)
	}
	return s.with(items)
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
		return nil, setting.Errorf("%s takes \"subfolder\" or a regular expression: %w", groupBySetting, err)
	}
	return func(e *Example) string {
		if match := pattern.FindStringSubmatch(e.path); match != nil {
			return match[min(1, len(match)-1)]
		}
		return ""
	}, nil
}
