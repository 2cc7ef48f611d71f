package report

import (
	"slices"

	"github.com/cnn/cnn/data"
)

// groups are sets of files with the same picture, or nearly. Only the first have pictures.
type groups struct {
	Count  int
	Shown  []group
	Listed []group
}

type group struct {
	Identical bool
	Files     []card
	More      int // files that are not shown
}

func (g *groups) add(images *data.Set, members []int, sides []string) {
	const mostShown, mostListed, mostFiles = 12, 1000, 4
	if g.Count++; g.Count > mostShown+mostListed {
		return
	}
	// One of each side and class comes first, so that the few that are shown make the point.
	var telling, others []int
	for _, i := range members {
		if slices.ContainsFunc(telling, func(j int) bool { return sides[j] == sides[i] && slices.Equal(images.Labels(j), images.Labels(i)) }) {
			others = append(others, i)
		} else {
			telling = append(telling, i)
		}
	}
	added := group{Identical: len(slices.Compact(images.Subset(members).Hashes())) == 1, More: max(len(members)-mostFiles, 0)}
	list := &g.Listed
	for _, i := range first(mostFiles, append(telling, others...)) {
		file := card{File: images.Name(i)}
		if g.Count <= mostShown {
			file, _ = newCard(images, i, data.Preprocess{})
			list = &g.Shown
		}
		file.Other = sides[i]
		added.Files = append(added.Files, file)
	}
	*list = append(*list, added)
}

func (p *page) addDuplicates(images *data.Set) {
	indexOf := make(map[string]int, images.Len())
	for i := range images.Len() {
		indexOf[images.Name(i)] = i
	}
	// Where the data has no splits of its own, they are what the model did and did not train on.
	sides := slices.Repeat([]string{string(data.Train)}, images.Len())
	heldOut := map[string]*data.Set{string(data.Validation): images.Only(data.Validation), string(data.Test): images.Only(data.Test)}
	if images.Only(data.Train).Len() == images.Len() {
		heldOut["held out"] = images.Without(p.Model.TrainedOn)
	}
	for side, set := range heldOut {
		for i := range set.Len() {
			sides[indexOf[set.Name(i)]] = side
		}
	}
	indices := func(files []string) (members []int) {
		for _, file := range files {
			members = append(members, indexOf[file])
		}
		return members
	}
	faults := images.Report()
	for _, files := range slices.Concat(faults.Duplicates, faults.LookAlikes) {
		if members := indices(files); slices.ContainsFunc(members, func(i int) bool { return sides[i] != sides[members[0]] }) {
			p.Leaks.add(images, members, sides)
		}
	}
	for _, files := range faults.Conflicts {
		p.Conflicts.add(images, indices(files), sides)
	}
}
