package data

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/cnn/cnn/internal/dataset"
)

// OpenConfig tunes [OpenAll]. The zero value is fine.
type OpenConfig struct {
	Columns Columns
	// Relabel lists CSV sheets of path,label, whose labels replace the data's own; the last one holds. No file is
	// changed. A sheet with a column "was" changes only the rows whose label differs from that, and drops an
	// image whose label is empty. A label that is none of the data's classes is an error.
	Relabel []string
}

// Columns gives the headings of a table's columns, where they are not the usual ones. A table that
// lacks one is read by the usual headings, and it is an error if all do.
type Columns struct{ Path, Label, Split, Group string }

// OpenAll is [OpenContext] for several sources, which it merges. Classes are matched by name. An image
// that several sources hold, byte for byte, is kept once: with the label that the last one gives it, and
// held out if any of them holds it out. [Set.Notes] tells of those.
func OpenAll(ctx context.Context, paths []string, config OpenConfig) (*Set, error) {
	return config.open(ctx, paths, true)
}

// OpenAlike opens further images, such as held-out ones, with as much of this set's [OpenConfig] as applies to them.
func (s *Set) OpenAlike(ctx context.Context, path string) (*Set, error) {
	return s.opened.open(ctx, []string{path}, false)
}

// open, if strict, refuses what in the config does not fit the data.
func (c OpenConfig) open(ctx context.Context, paths []string, strict bool) (*Set, error) {
	names := dataset.ColumnNames(c.Columns)
	if len(paths) == 0 {
		return nil, errors.New("a data set needs at least one path")
	}
	var sources dataset.Sources
	for i, path := range paths {
		if slices.ContainsFunc(paths[i+1:], func(later string) bool { return sameFile(path, later) }) {
			continue
		}
		found, err := dataset.OpenNamed(ctx, path, names)
		if err != nil {
			return nil, errors.Join(dataset.Named(path, publicError(err)), sources.Close())
		}
		sources = append(sources, found)
	}
	if err := names.Check(sources); strict && err != nil {
		return nil, errors.Join(err, sources.Close())
	}
	merged, err := dataset.Merge(ctx, sources)
	if err != nil {
		return nil, err
	}
	for _, sheet := range c.Relabel {
		if err := merged.Relabel(ctx, sheet, strict); err != nil {
			return nil, errors.Join(dataset.Named(sheet, err), merged.Close())
		}
	}
	set, err := fromContents(merged, nil)
	if err == nil {
		set.opened = OpenConfig{c.Columns, slices.Clone(c.Relabel)}
	}
	return set, err
}

// LacksLabels reports whether opening a data set failed because it has no labels. [OpenUnlabelled] may then take it.
func LacksLabels(err error) bool { return dataset.LacksLabels(err) }

const unlabelledClass = "unlabelled"

// OpenUnlabelled gives the images that [List] finds as a set with the one class "unlabelled", for work
// that needs no labels, such as finding duplicates or quantising.
func OpenUnlabelled(ctx context.Context, paths ...string) (*Set, error) {
	var all dataset.Contents
	var sources dataset.Sources
	for _, path := range paths {
		found, err := dataset.List(ctx, path)
		if err != nil {
			return nil, errors.Join(dataset.Named(path, publicError(err)), sources.Close())
		}
		sources, all.Skipped = append(sources, found), append(all.Skipped, found.Skipped...)
		for _, e := range found.Entries {
			e.Labels, e.Part = []string{unlabelledClass}, dataset.Train
			all.Entries = append(all.Entries, e)
		}
	}
	if all.Archive = sources; len(all.Entries) == 0 {
		return nil, errors.Join(errors.New("no images found"), all.Close())
	}
	return fromContents(all, nil)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Notes says, a sentence each, where [OpenAll] changed what a source holds.
func (s *Set) Notes() []string { return slices.Clone(s.notes) }

// sourcesWith gives the sources that have images in one of the parts.
func (s *Set) sourcesWith(parts ...Part) map[int]bool {
	sources := map[int]bool{}
	for _, it := range s.items {
		if slices.Contains(parts, it.Part) {
			sources[it.source] = true
		}
	}
	return sources
}

// ForTraining leaves out the test part of each source that has a validation part too.
func (s *Set) ForTraining() *Set {
	hasValidation := s.sourcesWith(Validation)
	if len(hasValidation) == 0 {
		return s
	}
	return s.dropping(func(it item) bool { return it.Part == Test && hasValidation[it.source] })
}

// ForEvaluation is, of each source, the test part, else the validation part, else everything. Beside
// the held-out part of another, a source with no split counts as a test part.
func (s *Set) ForEvaluation() *Set {
	isSplit, hasTest := s.sourcesWith(Validation, Test), s.sourcesWith(Test)
	if len(isSplit) == 0 {
		return s
	}
	scored := s.dropping(func(it item) bool {
		return it.Part == Train && isSplit[it.source] || it.Part == Validation && hasTest[it.source]
	})
	return scored.movedTo(Test, func(it item) bool { return it.Part == Train })
}

// SplitAllSources serves a prepared set of which only some sources have a split of their own. It
// moves a random fifth of the others' images to the validation part, so that they are scored too.
// Of config it heeds Seed, GroupBy and Seen.
func (s *Set) SplitAllSources(config SplitConfig) (*Set, error) {
	isSplit := s.sourcesWith(Validation, Test)
	pool := s.Only(Train).Grouped(config.GroupBy)
	split, unsplit := pool.partition(func(i int) bool { return isSplit[pool.items[i].source] })
	if len(isSplit) == 0 || unsplit.Len() == 0 {
		return s, nil
	}
	groups, err := unsplit.orderedGroups(SplitConfig{Seed: config.Seed, Seen: config.Seen}) // Grouped has named them.
	if err != nil {
		return nil, err
	}
	_, val := unsplit.holdOut(groups, defaultHeldOut)
	if val, err = val.Apart(split, ""); err != nil {
		return nil, err
	}
	held := map[*Example]bool{}
	for _, it := range val.items {
		held[it.origin] = true
	}
	return s.movedTo(Validation, func(it item) bool { return held[it.origin] }), nil
}

func (s *Set) movedTo(part Part, chosen func(item) bool) *Set {
	items := slices.Clone(s.items)
	for i, it := range items {
		if chosen(it) {
			items[i].Example = new(*it.Example)
			items[i].Part = part
		}
	}
	return s.with(items)
}
