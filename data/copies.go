package data

import (
	"context"

	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/nearcopy"
)

// copies lists the groups of two or more images with the same content.
func (s *Set) copies() (groups [][]int) {
	first, groupOf := make(map[Hash]int, s.Len()), map[Hash]int{}
	for i, it := range s.items {
		original, seen := first[it.hash]
		if !seen {
			first[it.hash] = i
			continue
		}
		if _, listed := groupOf[it.hash]; !listed {
			groupOf[it.hash], groups = len(groups), append(groups, []int{original})
		}
		groups[groupOf[it.hash]] = append(groups[groupOf[it.hash]], i)
	}
	return groups
}

// fingerprints lists those of a prepared set, and the image that each belongs to.
func (s *Set) fingerprints() (prints []nearcopy.Fingerprint, images []int) {
	tags := make([]uint16, len(s.strata()))
	for label, class := range s.strata() {
		tags[label] = nearcopy.ClassTag(class)
	}
	for i, it := range s.items {
		for _, f := range it.fingerprints {
			f.Class = tags[it.label]
			prints, images = append(prints, f), append(images, i)
		}
	}
	return prints, images
}

// nearCopies joins the images, of any classes, whose fingerprints match.
func (s *Set) nearCopies() nearcopy.UnionFind {
	prints, images := s.fingerprints()
	index, originals := nearcopy.NewIndex(prints), make([][]int, len(prints))
	_ = inParallel(context.Background(), len(prints), nil, func(_ *imaging.Resizer, i int) { originals[i] = index.Originals(&prints[i], i) })
	groups := nearcopy.NewUnionFind(s.Len())
	for i, found := range originals {
		for _, j := range found {
			groups.Join(images[i], images[j])
		}
	}
	return groups
}

// thumbnails gives each image's, and class by class the images that have one.
func (s *Set) thumbnails() (byClass [][]int, thumbnails []*nearcopy.Thumbnail) {
	byClass, thumbnails = make([][]int, len(s.strata())), make([]*nearcopy.Thumbnail, s.Len())
	for i, it := range s.items {
		if thumbnails[i] = it.thumbnail; it.thumbnail != nil {
			byClass[it.label] = append(byClass[it.label], i)
		}
	}
	return byClass, thumbnails
}

// joinFrames joins nearly identical images of one class, where the pair is allowed.
func (s *Set) joinFrames(groups nearcopy.UnionFind, allowed func(i, j int) bool) {
	byClass, thumbnails := s.thumbnails()
	for _, members := range byClass {
		groups.JoinFrames(members, thumbnails, allowed)
	}
}
