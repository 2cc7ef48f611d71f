package report

import (
	"context"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// addFaults looks through all of the images for wrong labels and for duplicates.
func (p *page) addFaults(ctx context.Context) error {
	mostChecked := int(limit.CacheBytes() >> 13) // Their features take up to 8 KiB each.
	judges := []*nn.Model{p.Model}
	if p.Source != nil && len(p.Curves) > 0 { // With no epochs, the two have the same features.
		source, _, err := p.Source.Adapt(p.Model.Labels, p.Model.Preprocess, 0)
		if err != nil {
			return err
		}
		judges = append(judges, source)
	}
	images, err := p.allImages()
	if err != nil {
		return err
	}
	images, err = images.Prepare(ctx, p.Model.Preprocess, data.PrepareConfig{CacheBytes: limit.CacheBytes() / 4, Progress: func(done, total int) {
		if p.Hooks.Working != nil {
			p.Hooks.Working("Reading images for the report", done, total)
		}
	}})
	if err != nil {
		return err
	}
	p.Skipped = images.Skipped()
	p.addDuplicates(images)

	if images.Len() > mostChecked {
		images, _ = images.PerClass(max(mostChecked/len(images.Classes()), 2), 0)
	}
	if p.Suspects, err = train.FindSuspects(ctx, judges, images, train.Observe(p.Hooks)); err != nil {
		return err
	}
	p.Checked = images.Len()
	for _, suspect := range first(mostCards, p.Suspects) {
		shown, _ := newCard(images, suspect.Index, data.Preprocess{})
		shown.Other = suspect.LooksLike
		p.SuspectCards = append(p.SuspectCards, shown)
	}
	return nil
}

// allImages gives the images of the model's classes as one set.
func (p *page) allImages() (images *data.Set, err error) {
	if images = p.Images; p.Elsewhere != nil {
		var examples []data.Example
		add := func(set *data.Set, part data.Part) {
			classes := set.Classes()
			for i := range set.Len() {
				read := func() ([]byte, error) { return set.Bytes(i) }
				examples = append(examples, data.Example{Name: set.Name(i), Class: classes[set.Label(i)], Part: part, Read: read})
			}
		}
		add(images.Only(data.Train), data.Train)
		add(p.Elsewhere.ForEvaluation(), data.Validation)
		if images, err = data.New(examples); err != nil {
			return nil, err
		}
	}
	return only(images, p.Model.Labels), nil
}

// only drops the images of other classes than these.
func only(images *data.Set, classes []string) *data.Set {
	known := func(class string) bool { return data.ClassIndex(classes, class) >= 0 }
	kept, _ := images.Exclude(slices.DeleteFunc(images.Classes(), known)...) // They are its own classes.
	return kept
}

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
		if slices.ContainsFunc(telling, func(j int) bool { return sides[j] == sides[i] && images.Label(j) == images.Label(i) }) {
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
