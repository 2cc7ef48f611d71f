package dataset

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/quote"
)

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
	entries    []Entry
	unlabelled []unlabelled
	parts      map[string]Part // by path, of each image that lies in a split's folder
	parents    map[string]bool // the paths of the folders that hold classes
	ambiguity  error           // why the folders cannot give the classes unless the user says more
}

// unlabelled holds the images of a folder that have no class.
type unlabelled struct {
	folder
	where string
}

func (t *tree) readFolders(images []file) *layout {
	l := &layout{tree: t, parts: map[string]Part{}, parents: map[string]bool{}}
	top := l.unwrap(folder{images: images})
	children, loose := top.children()
	parts := partsAmong(children)
	if parts == nil {
		l.addClassesOrShards(top, Train)
		return l
	}
	const beside = "beside the train, val and test folders"
	l.addUnlabelled(top, loose, beside)
	for _, child := range children {
		if part := parts[child.path]; part == "" {
			l.addUnlabelled(child, child.images, beside)
		} else {
			l.addPart(child, part)
		}
	}
	return l
}

const inNoClass = "in no class folder"

// unwrap looks through lone folders, as archives unpack to, down to one that holds classes.
func (l *layout) unwrap(outer folder) folder {
	for {
		children, loose := outer.children()
		if len(children) != 1 {
			return outer
		}
		// A folder with most of its images directly in it is a class, whatever else it holds.
		if _, own := children[0].children(); 2*len(own) > len(children[0].images) {
			return outer
		}
		l.addUnlabelled(outer, loose, inNoClass)
		outer = children[0]
	}
}

// addPart reads the folder of a split or a shard. It may have just one class, so a lone folder in
// it is looked through only if its name is no class's: val/images or seg_test/seg_test.
func (l *layout) addPart(outer folder, part Part) {
	for _, image := range outer.images {
		l.parts[image.path] = part
	}
	for {
		children, loose := outer.children()
		if len(children) != 1 {
			break
		}
		name := children[0].name()
		if name != outer.name() && (!containerName.MatchString(name) || partIn(name) == Train && part != Train) {
			break
		}
		l.addUnlabelled(outer, loose, inNoClass)
		outer = children[0]
	}
	l.addClassesOrShards(outer, part)
}

func (l *layout) addClassesOrShards(parent folder, part Part) {
	children, loose := parent.children()
	l.addUnlabelled(parent, loose, inNoClass)
	if areShards(children, shardName) {
		l.addShards(children, part)
		return
	}
	if areShards(children, shardOrClassName) && holdTheSameFolders(children[0], children[1]) {
		l.ambiguity = fmt.Errorf("cannot tell whether the classes are %q and %q, or the folders that both hold; "+
			"rename them to class_1, class_2 and so on if they are classes, or else to shard_1, shard_2",
			children[0].name(), children[1].name())
	}
	l.parents[parent.path] = true
	for _, class := range children {
		labels := []string{class.name()}
		for _, image := range class.images {
			e := Entry{Name: l.name(image.path), Path: image.path, Labels: labels, Part: part, Read: image.read, Open: image.open}
			if subfolder, _, deeper := strings.Cut(image.path[len(class.path):], "/"); deeper {
				e.Subfolder = subfolder
			}
			l.entries = append(l.entries, e)
		}
	}
}

// addShards reads folds or shards as one set, with any val or test folder that lies beside them.
func (l *layout) addShards(shards []folder, part Part) {
	for _, shard := range shards {
		inner, _ := shard.children()
		switch named := partIn(shard.name()); {
		case partsAmong(inner) != nil: // Each fold holds all the images, split its own way.
			l.ambiguity = fmt.Errorf("each fold has train and held-out folders of its own; give the path of one, such as %s", l.name(shard.path))
		case named != "":
			l.addPart(shard, named)
		case shardName.MatchString(shard.name()):
			l.addPart(shard, part)
		default:
			l.addUnlabelled(shard, shard.images, "beside the numbered folders")
		}
	}
}

func holdTheSameFolders(a, b folder) bool {
	first, _ := a.children()
	second, _ := b.children()
	return len(first) > 1 && slices.EqualFunc(first, second, func(a, b folder) bool { return a.name() == b.name() })
}

func (l *layout) addUnlabelled(in folder, images []file, where string) {
	l.unlabelled = append(l.unlabelled, unlabelled{folder{in.path, images}, where})
}

// unlabelledNotes names the images that have no class and are not listed, in one line for each folder.
func (l *layout) unlabelledNotes(listed map[string]bool) (notes []Skipped) {
	for _, s := range l.unlabelled {
		switch images := slices.DeleteFunc(slices.Clone(s.images), func(f file) bool { return listed[f.path] }); {
		case len(images) == 1:
			notes = append(notes, Skipped{l.name(images[0].path), "it lies " + s.where})
		case len(images) > 1:
			notes = append(notes, Skipped{l.name(s.path), quote.Count(len(images), "image") + " lie " + s.where})
		}
	}
	return notes
}

// emptyClasses names the folders that lie among the classes and have no images.
func (l *layout) emptyClasses() (names []string) {
	known := labelsOf(l.entries)
	for _, candidate := range slices.Sorted(slices.Values(l.folders)) {
		if parent, name := path.Split(candidate); l.parents[parent] && !known[classname.Key(name)] {
			known[classname.Key(name)] = true
			names = append(names, name)
		}
	}
	return names
}
