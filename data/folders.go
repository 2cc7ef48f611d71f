package data

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var partNames = map[string]Part{
	"train": Train, "training": Train,
	"val": Validation, "valid": Validation, "validation": Validation,
	"test": Test, "testing": Test, "t10k": Test,
}

// partIn finds the part that a name such as mnist_test.csv or t10k speaks of, or returns "".
func partIn(name string) Part {
	separates := func(r rune) bool { return r < 'a' && (r < '0' || r > '9') }
	for _, word := range slices.Backward(strings.FieldsFunc(strings.ToLower(name), separates)) {
		if part := partNames[word]; part != "" {
			return part
		}
	}
	return ""
}

// folder is a place in a tree with the images at or below it.
type folder struct {
	path   string // "" for the root, else it ends in a slash
	images []file
}

func (f folder) name() string { return path.Base(f.path) }

// children returns the sub-folders that have images, in order, and the images beside them.
func (f folder) children() (folders []folder, loose []file) {
	byName := map[string][]file{}
	for _, image := range f.images {
		if name, _, deeper := strings.Cut(image.path[len(f.path):], "/"); deeper {
			byName[name] = append(byName[name], image)
		} else {
			loose = append(loose, image)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		folders = append(folders, folder{f.path + name + "/", byName[name]})
	}
	return folders, loose
}

// layout reads a tree's images as splits and classes.
type layout struct {
	*tree
	examples []Example
	strays   []Skipped
	parents  map[string]bool // the paths of the folders that hold classes
}

func (t *tree) folderSet(images []file) *Set {
	l := &layout{tree: t, parents: map[string]bool{}}
	top := l.unwrap(folder{images: images}, func(folder, folder) bool { return true })
	children, loose := top.children()
	if parts := partsAmong(children); parts == nil {
		l.addClasses(top, Train)
	} else {
		l.addStrays(top, loose, "beside the train, val and test folders")
		for _, child := range children {
			if part := parts[child.path]; part == "" {
				l.addStrays(child, child.images, "beside the train, val and test folders")
			} else {
				// A part may have one class, so only a folder of its own name is a wrapper.
				l.addClasses(l.unwrap(child, func(outer, inner folder) bool { return outer.name() == inner.name() }), part)
			}
		}
	}
	set := t.newSet(l.examples, l.strays)
	known := labelsByKey(set.classes)
	for _, candidate := range slices.Sorted(slices.Values(t.folders)) {
		parent, name := path.Split(candidate)
		if _, isClass := known[classKey(name)]; l.parents[parent] && !isClass {
			known[classKey(name)] = -1
			set.emptyClasses = append(set.emptyClasses, name)
		}
	}
	return set
}

// partWord finds one of partNames, the longest first, in a name such as seg_train or val2017.
var partWord = regexp.MustCompile(`training|train|validation|valid|val|testing|test|t10k`)

// partsAmong gives the part that each folder is, by its path, or nil if they are not a data set's
// parts. Those have names that differ only in the part's word: train and test, or training_set and
// test_set. A lone "train" is a class, as among vehicles.
func partsAmong(folders []folder) map[string]Part {
	families := map[string]map[string]Part{} // by what is left of the name
	for _, f := range folders {
		name := strings.ToLower(f.name())
		for _, at := range partWord.FindAllStringIndex(name, -1) {
			rest := name[:at[0]] + "\x00" + name[at[1]:]
			if families[rest] == nil {
				families[rest] = map[string]Part{}
			}
			families[rest][f.path] = partNames[name[at[0]:at[1]]]
		}
	}
	for _, rest := range slices.Sorted(maps.Keys(families)) { // The bare words come first.
		parts := slices.Compact(slices.Sorted(maps.Values(families[rest])))
		if len(parts) >= 2 && (rest == "\x00" || slices.Contains(parts, Train)) {
			return families[rest]
		}
	}
	return nil
}

// unwrap looks through lone folders, as archives unpack to, down to one that holds classes.
func (l *layout) unwrap(outer folder, isWrapper func(outer, inner folder) bool) folder {
	for {
		children, loose := outer.children()
		if len(children) != 1 || !isWrapper(outer, children[0]) {
			return outer
		}
		// A folder with most of its images directly in it is a class, whatever else it holds.
		if _, own := children[0].children(); 2*len(own) > len(children[0].images) {
			return outer
		}
		l.addStrays(outer, loose, "in no class folder")
		outer = children[0]
	}
}

func (l *layout) addClasses(parent folder, part Part) {
	classes, loose := parent.children()
	l.addStrays(parent, loose, "in no class folder")
	l.parents[parent.path] = true
	for _, class := range classes {
		for _, image := range class.images {
			example := Example{Name: l.name(image.path), Class: class.name(), Part: part, Read: image.read, path: image.path}
			if subfolder, _, deeper := strings.Cut(image.path[len(class.path):], "/"); deeper {
				example.subfolder = subfolder
			}
			l.examples = append(l.examples, example)
		}
	}
}

// addStrays notes images that have no class, in one line however many they are.
func (l *layout) addStrays(in folder, images []file, where string) {
	switch {
	case len(images) == 1:
		l.strays = append(l.strays, Skipped{l.name(images[0].path), "it lies " + where})
	case len(images) > 1:
		l.strays = append(l.strays, Skipped{l.name(in.path), plural(len(images), "image") + " lie " + where})
	}
}
