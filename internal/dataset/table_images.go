package dataset

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

// imageIndex finds the images that tables name without their folders or their extensions.
type imageIndex struct {
	tree   *tree
	byName func() map[string][]string // paths, by file name both with its extension and without
}

func newImageIndex(t *tree, images func() []file) *imageIndex {
	return &imageIndex{t, sync.OnceValue(func() map[string][]string {
		paths := map[string][]string{}
		for _, image := range images() {
			name := norm.NFC.String(path.Base(image.path))
			paths[name] = append(paths[name], image.path)
			if stem := withoutExtension(name); stem != name {
				paths[stem] = append(paths[stem], image.path)
			}
		}
		return paths
	})}
}

func withoutExtension(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// isImage reports whether a cell names an image.
func (t *table) isImage(cell string) bool {
	location := strings.ReplaceAll(cell, `\`, "/")
	return hasImageExtension(cell) || cell != "" && (t.tree.has(t.fromTable(location)) || len(t.search(location)) > 0)
}

// fromTable follows a path from the table's own folder.
func (t *table) fromTable(location string) string {
	if !filepath.IsAbs(location) {
		location = path.Join(path.Dir(t.path), location)
	}
	return t.tree.spelling(location)
}

// search lists the images whose paths end in location. Where the table was written on another
// machine, location may instead end in an image's path from the table's folder.
func (t *table) search(location string) (paths []string) {
	folder, name := path.Split(norm.NFC.String(path.Clean("/" + location)))
	for _, candidate := range t.byName()[name] {
		own := "/" + strings.TrimPrefix(candidate, path.Dir(t.path)+"/")
		in, _ := path.Split(norm.NFC.String("/" + candidate))
		if ownIn, _ := path.Split(norm.NFC.String(own)); strings.HasSuffix(in, folder) || strings.HasSuffix(folder, ownIn) {
			paths = append(paths, candidate)
		}
	}
	return paths
}

// locateImages turns the paths in the table into the tree's. An image that is missing fails to read.
func (t *table) locateImages() error {
	found := make([][]string, len(t.Entries))
	for i, e := range t.Entries {
		if location := t.fromTable(e.Path); t.tree.has(location) {
			found[i] = []string{location}
		}
	}
	isFound := func(paths []string) bool { return len(paths) > 0 }
	if !most(found, isFound) {
		t.searchAll(found)
	}
	if !slices.ContainsFunc(found, isFound) {
		return fmt.Errorf("none of its images can be found; the first is %s, on %s", t.Entries[0].Path, t.Entries[0].Row)
	}
	for i, paths := range found {
		e := &t.Entries[i]
		// Some downloads hold each folder twice, in upper and in lower case.
		if paths = slices.CompactFunc(paths, strings.EqualFold); len(paths) > 1 {
			return fmt.Errorf("%q may be %s or %s; write the images' whole paths in the table", e.Path, paths[0], paths[1])
		}
		e.Path = append(paths, t.fromTable(e.Path))[0]
		image := t.tree.lookup(e.Path)
		e.Name, e.Read, e.Open, e.Subfolder = t.tree.name(e.Path), image.read, image.open, path.Dir(e.Path)
	}
	return nil
}

// searchAll fills in the likeliest images for the entries that have none. A folder that is rejected
// for one row is rejected for all: train/7.jpg may be missing, and test/7.jpg is not it.
func (t *table) searchAll(found [][]string) {
	rejected := map[listedImage]bool{} // folders
	ownPart := t.part
	if answersName.MatchString(path.Base(t.path)) {
		ownPart = Test
	}
	for i, e := range t.Entries {
		if found[i] != nil {
			continue
		}
		all, part := t.search(e.Path), cmp.Or(e.Part, ownPart, Train)
		found[i] = prefer(all, func(p string) bool { return strings.HasPrefix(p, path.Dir(t.path)+"/") })
		found[i] = prefer(found[i], func(p string) bool { return partIn(path.Dir(p)) == part })
		found[i] = prefer(found[i], func(p string) bool { return containerName.MatchString(path.Base(path.Dir(p))) }) // not masks
		for _, p := range all {
			if !slices.Contains(found[i], p) {
				rejected[listedImage{path.Dir(p), e.Part}] = true
			}
		}
	}
	for i, e := range t.Entries {
		found[i] = slices.DeleteFunc(found[i], func(p string) bool { return rejected[listedImage{path.Dir(p), e.Part}] })
		found[i] = prefer(found[i], func(p string) bool { return strings.Contains("/"+p, "/"+e.firstLabel()+"/") })
	}
}

// prefer keeps the items that pass a test, unless none does.
func prefer[T any](items []T, test func(T) bool) []T {
	if len(items) < 2 || !slices.ContainsFunc(items, test) {
		return items
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}
