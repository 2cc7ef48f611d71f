package data

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/setting"
)

func (s *Set) with(items []item) *Set {
	view := *s
	view.items = items
	return &view
}

// partition divides the images, in their order, by the answer that chosen gives for their index.
func (s *Set) partition(chosen func(i int) bool) (yes, no *Set) {
	yes, no = s.with(nil), s.with(nil)
	for i, it := range s.items {
		if chosen(i) {
			yes.items = append(yes.items, it)
		} else {
			no.items = append(no.items, it)
		}
	}
	return yes, no
}

func (s *Set) dropping(unwanted func(item) bool) *Set {
	return s.with(slices.DeleteFunc(slices.Clone(s.items), unwanted))
}

func (s *Set) has(part Part) bool {
	return slices.ContainsFunc(s.items, func(it item) bool { return it.Part == part })
}

// Subset holds the given images, in that order. They may repeat.
func (s *Set) Subset(indices []int) *Set {
	items := make([]item, len(indices))
	for i, index := range indices {
		items[i] = s.items[index]
	}
	return s.with(items)
}

// Only holds the images of the given parts. It may be empty.
func (s *Set) Only(parts ...Part) *Set {
	return s.dropping(func(it item) bool { return !slices.Contains(parts, it.Part) })
}

// Without drops the images of a prepared set that have one of these hashes.
func (s *Set) Without(hashes []Hash) *Set {
	unwanted := setOf(hashes)
	return s.dropping(func(it item) bool { return it.decoded != nil && unwanted[it.hash] })
}

// Exclude drops classes and their images. Each is given by its name or, where no class has that name,
// by a shell pattern such as "tmp_*". One that stands for no class is an error. In a multi-label set
// an image stays if it has other labels too.
func (s *Set) Exclude(classes ...string) (*Set, error) {
	known, unwanted := slices.Concat(s.classes, s.emptyClasses), map[string]bool{}
	for _, text := range classes {
		selected := classname.Select(known, text)
		if selected == nil {
			return nil, fmt.Errorf("cannot exclude %q: the data's classes are %s", text, quoteSome(s.classes))
		}
		maps.Copy(unwanted, setOf(selected))
	}
	excluded := func(class string) bool { return unwanted[class] }
	view, _ := s.relabel(slices.DeleteFunc(s.Classes(), excluded))
	view.emptyClasses = slices.DeleteFunc(slices.Clone(s.emptyClasses), excluded)
	return view, nil
}

// Rename gives the classes new names, in order: words for the numbers of an IDX file, say.
func (s *Set) Rename(classes []string) (*Set, error) {
	if len(classes) != len(s.classes) || len(classname.Labels(classes)) != len(classes) {
		return nil, fmt.Errorf("%d classes need as many different names, not %s", len(s.classes), quoteSome(classes))
	}
	view := s.with(s.items)
	view.classes = slices.Clone(classes)
	return view, nil
}

// Match gives the set a model's classes, matched by name. A class that has images here but is
// not among them is an error.
func (s *Set) Match(classes []string) (*Set, error) {
	view, unknown := s.relabel(slices.Clone(classes))
	if len(unknown) > 0 {
		return nil, setting.Errorf("the model does not know the class %s; its classes are %s. Rename the folder, or leave it out with %s",
			quoteSome(unknown), quoteSome(classes), excludeSetting)
	}
	return view, nil
}

// relabel keeps the images of the given classes, and names the classes whose images it dropped.
func (s *Set) relabel(classes []string) (view *Set, dropped []string) {
	find, renumbered := classname.Finder(classes), make([]int, len(s.classes))
	for old, count := range s.Counts() {
		label := find(s.classes[old])
		if label < 0 && count > 0 {
			dropped = append(dropped, s.classes[old])
		}
		renumbered[old] = label
	}
	if s.multiLabel {
		return s.renumberLabels(classes, renumbered), dropped
	}
	view = s.dropping(func(it item) bool { return renumbered[it.label] < 0 })
	view.classes = classes
	for i := range view.items {
		view.items[i].label = renumbered[view.items[i].label]
	}
	return view, dropped
}

// PerClass keeps at most n images of each class, chosen at random, and returns the rest too.
// With n = 0 it keeps as many as the smallest class has. An image with several labels counts for its rarest.
func (s *Set) PerClass(n int, seed uint64) (kept, rest *Set) {
	return s.firstPerClass(n, newRandom(seed, forBalancing, 0).Perm(s.Len()))
}

// StablePerClass is PerClass with a choice that follows from each file's path, or from the pixels of
// an image that has no file, so that one more image displaces at most one other.
func (s *Set) StablePerClass(n int, seed uint64) (kept, rest *Set) {
	order, keys := make([]int, s.Len()), make([]uint64, s.Len())
	for i, it := range s.items {
		identity := xxhash.Sum64String(it.path)
		if it.Image != nil {
			identity = it.checkedPixelHash()
		}
		order[i], keys[i] = i, randomKey(seed^identity, forBalancing, 0, int(seed))
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(keys[i], keys[j]) })
	return s.firstPerClass(n, order)
}

// AbsentClasses lists the classes that have no image in this view. It is never nil.
func (s *Set) AbsentClasses() []string {
	absent := []string{}
	for label, count := range s.Counts() {
		if count == 0 {
			absent = append(absent, s.classes[label])
		}
	}
	return absent
}

// SmallestClass counts the images of the smallest class that has any.
func (s *Set) SmallestClass() int {
	smallest := s.Len()
	for _, count := range s.Counts() {
		if count > 0 {
			smallest = min(smallest, count)
		}
	}
	return smallest
}

func (s *Set) firstPerClass(n int, order []int) (kept, rest *Set) {
	if n <= 0 {
		n = s.SmallestClass()
	}
	taken, keep := make([]int, len(s.strata())), make([]bool, s.Len())
	for _, i := range order {
		taken[s.stratum(i)]++
		keep[i] = taken[s.stratum(i)] <= n
	}
	return s.partition(func(i int) bool { return keep[i] })
}
