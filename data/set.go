package data

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/dataset"
	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/setting"
)

// Set is a list of labelled pictures. It never changes and is safe for concurrent use; the
// methods that return a Set return a cheap view, which shares the cache.
type Set struct {
	items        []item
	classes      []string
	emptyClasses []string // folders with no image, which are not among classes
	skipped      []Skipped
	opened       OpenConfig
	notes        []string
	preprocess   Preprocess // zero until Prepare
	closer       io.Closer
	multiLabel   bool
}

type item struct {
	*Example
	*decoded       // nil until Prepare
	label    int   // in a multi-label set, the stratum
	labels   []int // only in a multi-label set
}

// New makes a set from examples of the caller's own, which may come from anywhere.
func New(examples []Example) (*Set, error) {
	for i, e := range examples {
		switch {
		case (e.Image == nil) == (e.Read == nil):
			return nil, fmt.Errorf("example %d needs either Image or Read", i)
		case e.Class != "" && e.Classes != nil:
			return nil, fmt.Errorf("example %d has both Class and Classes; give one", i)
		case slices.Contains(e.classNames(), ""):
			return nil, fmt.Errorf("example %d has no class", i)
		case !slices.Contains([]Part{"", Train, Validation, Test}, e.Part):
			return nil, fmt.Errorf("example %d is in the unknown part %q; use train, val or test", i, e.Part)
		}
	}
	if len(examples) == 0 {
		return nil, errors.New("a data set needs at least one image")
	}
	return newSet(slices.Clone(examples)), nil
}

// FromImages makes a set from pictures and the class of each.
func FromImages(images []image.Image, classes []string) (*Set, error) {
	if len(images) != len(classes) {
		return nil, fmt.Errorf("%d images need as many class names, not %d", len(images), len(classes))
	}
	examples := make([]Example, len(images))
	for i := range examples {
		examples[i] = Example{Image: images[i], Class: classes[i]}
	}
	return New(examples)
}

func newSet(examples []Example) *Set {
	spellings := map[string]string{} // the first spelling of each class, by key
	s := &Set{items: make([]item, len(examples))}
	for _, e := range examples {
		s.multiLabel = s.multiLabel || e.Classes != nil
		for _, class := range e.classNames() {
			if key := classname.Key(class); spellings[key] == "" {
				spellings[key] = classname.Printable(class)
			}
		}
	}
	keys := slices.SortedFunc(maps.Keys(spellings), classname.Compare)
	for _, key := range keys {
		s.classes = append(s.classes, spellings[key])
	}
	labels := classname.Labels(s.classes)
	for i := range examples {
		e := &examples[i]
		if e.Name == "" {
			e.Name = "image " + strconv.Itoa(i)
		}
		e.Part, e.path, e.origin = cmp.Or(e.Part, Train), cmp.Or(e.path, e.Name), e
		s.items[i] = item{Example: e, label: labels[classname.Key(e.Class)]}
		if s.multiLabel {
			for _, class := range e.classNames() {
				s.items[i].labels = distinct(append(s.items[i].labels, labels[classname.Key(class)]))
			}
		}
	}
	if s.multiLabel {
		s.stratify()
	}
	return s
}

// Close releases the archive, if any, that the set and all its views read from.
func (s *Set) Close() error {
	if s.closer == nil {
		return nil
	}
	return s.closer.Close()
}

// Len is the number of images.
func (s *Set) Len() int { return len(s.items) }

// Classes lists the class names. A label is an index into it.
func (s *Set) Classes() []string { return slices.Clone(s.classes) }

// Counts gives the number of images of each class. An image counts for each of its labels.
func (s *Set) Counts() []int {
	counts := make([]int, len(s.classes))
	for i := range s.items {
		for _, label := range s.Labels(i) {
			counts[label]++
		}
	}
	return counts
}

// Label is image i's class. In a multi-label set it is the rarest of its [Set.Labels], or [NoLabel].
func (s *Set) Label(i int) int {
	if s.stratum(i) == len(s.classes) {
		return NoLabel
	}
	return s.stratum(i)
}

// Name is image i's path, or its place in a file of many.
func (s *Set) Name(i int) string { return s.items[i].Name }

// Image decodes image i at full size.
func (s *Set) Image(i int) (img image.Image, err error) {
	err = s.items[i].view(imaging.FullSize, func(pic *imaging.Picture) { img = pic.Image() })
	return img, dataset.Named(s.Name(i), err)
}

// Bytes gives image i as a file: a PNG if it never was one.
func (s *Set) Bytes(i int) ([]byte, error) {
	file, err := s.items[i].file()
	return file, dataset.Named(s.Name(i), err)
}

// Skipped lists the files that were left out, and why. It is never nil.
func (s *Set) Skipped() []Skipped { return append([]Skipped{}, s.skipped...) }

// Hashes gives each image's hash, in order, or nil if the set is not prepared.
func (s *Set) Hashes() []Hash {
	if !s.prepared() {
		return nil
	}
	hashes := make([]Hash, len(s.items))
	for i, it := range s.items {
		hashes[i] = it.hash
	}
	return hashes
}

// Trainable returns an error that names the cause if the set has no images, a single class, or a
// class with no training image.
func (s *Set) Trainable() error {
	train := s.Only(Train)
	lacking := train.AbsentClasses()
	switch {
	case train.Len() == 0:
		return errors.New("the data has no training images")
	case s.multiLabel && len(s.classes) < 2:
		return errors.New("multi-label data needs two labels or more; to tell one from its absence, give the other images a class of their own")
	case len(s.classes) == 1 && len(s.emptyClasses) > 0:
		return fmt.Errorf("only the class %q has images, and training needs two classes or more; there are none in %s",
			s.classes[0], quoteSome(s.emptyClasses))
	case len(s.classes) == 1:
		return fmt.Errorf("the data has only one class, %q; training needs two or more, each in a folder of its own", s.classes[0])
	case len(lacking) > 0:
		return setting.Errorf("there is no readable training image of class %s; add some, or leave it out with %s", quoteSome(lacking), excludeSetting)
	}
	return nil
}
