package dataset

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/quote"
)

// Merge joins data sets, and takes over their archives. An image that several hold, byte for byte, is
// kept once: under its first name, with its last labels, and held out if any of them holds it out.
func Merge(ctx context.Context, sources Sources) (merged Contents, err error) {
	if len(sources) == 1 {
		return sources[0], nil
	}
	var all []Entry
	for place, source := range sources {
		for _, e := range source.Entries {
			e.Source = place
			all = append(all, e)
		}
		merged.Skipped = append(merged.Skipped, source.Skipped...)
		merged.EmptyClasses = append(merged.EmptyClasses, source.EmptyClasses...)
		merged.Notes = append(merged.Notes, source.Notes...)
	}
	merged.Archive = sources
	shared, err := sharedImages(ctx, all)
	if err != nil {
		return Contents{}, errors.Join(err, merged.Close())
	}
	dropped, relabelled := make([]bool, len(all)), []string(nil)
	for _, copies := range shared {
		before := all[copies[0]]
		for _, i := range keepOnce(all, copies) {
			dropped[i] = true
		}
		if after := all[copies[0]]; !sameLabels(before.Labels, after.Labels) {
			relabelled = append(relabelled, describeChange(before, after.Labels))
		}
	}
	for i, e := range all {
		if !dropped[i] {
			merged.Entries = append(merged.Entries, e)
		}
	}
	if repeats := len(all) - len(merged.Entries); repeats > 0 {
		merged.Notes = append(merged.Notes, fmt.Sprintf("Left out %s that an earlier source has too.", quote.Count(repeats, "image")))
	}
	if len(relabelled) > 0 {
		merged.Notes = append(merged.Notes, fmt.Sprintf("The sources disagree on %s, and the last one holds: %s.",
			quote.Count(len(relabelled), "image"), firstFew(relabelled)))
	}
	merged.dropFilledClasses()
	return merged, nil
}

// Sources are several data sets.
type Sources []Contents

// Close releases their archives.
func (s Sources) Close() (err error) {
	for _, source := range s {
		err = errors.Join(err, source.Close())
	}
	return err
}

// keepOnce brings the first source's copies of an image up to date, and lists the later ones to drop.
func keepOnce(all []Entry, copies []int) (dropped []int) {
	first, last := all[copies[0]].Source, all[copies[len(copies)-1]]
	contradicts := func(i int) bool { return all[i].Source == last.Source && !sameLabels(all[i].Labels, last.Labels) }
	if slices.ContainsFunc(copies, contradicts) {
		return nil // The last source has no one answer, so the conflict stays, to be reported.
	}
	end := slices.IndexFunc(copies, func(i int) bool { return all[i].Source != first })
	heldOut := slices.IndexFunc(copies, func(i int) bool { return all[i].Part == Validation || all[i].Part == Test })
	grouped := slices.IndexFunc(copies, func(i int) bool { return all[i].Group != "" })
	for _, i := range copies[:end] {
		all[i].Labels = last.Labels
		if heldOut >= end {
			all[i].Part, all[i].Source = all[copies[heldOut]].Part, all[copies[heldOut]].Source
		}
		if grouped >= end {
			all[i].Group = all[copies[grouped]].Group
		}
	}
	return copies[end:]
}

// sharedImages lists, in order, the copies of each image that is in more than one source. It reads
// only the files whose size is that of a file in another source.
func sharedImages(ctx context.Context, all []Entry) (shared [][]int, err error) {
	candidates := make([]int, len(all))
	for i := range candidates {
		candidates[i] = i
	}
	for _, measure := range []func(Entry) (uint64, error){Entry.size, Entry.hash} {
		values, failures := make([]uint64, len(all)), make([]error, len(all))
		var workers errgroup.Group
		workers.SetLimit(runtime.GOMAXPROCS(0))
		for chunk := range slices.Chunk(candidates, 64) {
			workers.Go(func() error {
				for _, i := range chunk {
					if ctx.Err() == nil {
						values[i], failures[i] = measure(all[i])
					}
				}
				return ctx.Err()
			})
		}
		if err := workers.Wait(); err != nil {
			return nil, err
		}
		alike := map[uint64][]int{}
		for _, i := range candidates {
			if failures[i] == nil { // An unreadable file is reported when it is decoded.
				alike[values[i]] = append(alike[values[i]], i)
			}
		}
		shared = nil
		for _, i := range candidates {
			if group := alike[values[i]]; failures[i] == nil && group[0] == i && all[i].Source != all[group[len(group)-1]].Source {
				shared = append(shared, group)
			}
		}
		candidates = slices.Sorted(slices.Values(slices.Concat(shared...)))
	}
	return shared, nil
}

// size is the length of the entry's file, or 0 for a row of pixels.
func (e Entry) size() (uint64, error) {
	if e.Image != nil {
		return 0, nil
	}
	r, err := e.Open()
	if err != nil {
		return 0, err
	}
	defer func() { _ = r.Close() }()
	if size := sizeOf(r); size > 0 {
		return uint64(size), nil
	}
	file, err := e.Read() // An entry of a zip does not tell.
	return uint64(len(file)), err
}

func (e Entry) hash() (uint64, error) {
	if e.Image != nil {
		return xxhash.Sum64(imaging.Pixels(e.Image)), nil
	}
	file, err := e.Read()
	return xxhash.Sum64(file), err
}

// dropFilledClasses keeps, once each, the empty class folders whose class has no image elsewhere either.
func (c *Contents) dropFilledClasses() {
	known := labelsOf(c.Entries)
	c.EmptyClasses = slices.DeleteFunc(c.EmptyClasses, func(class string) bool {
		seen := known[classname.Key(class)]
		known[classname.Key(class)] = true
		return seen
	})
}

func sameLabels(a, b []string) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(label string) bool { return classname.Index(b, label) < 0 })
}

func describeChange(e Entry, labels []string) string {
	return fmt.Sprintf("%s is %q, not %q", e.Name, strings.Join(labels, "|"), strings.Join(e.Labels, "|"))
}

func firstFew(phrases []string) string {
	const most = 3
	if len(phrases) > most {
		phrases = append(phrases[:most:most], fmt.Sprintf("and %d more", len(phrases)-most))
	}
	return strings.Join(phrases, "; ")
}
