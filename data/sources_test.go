package data

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

// openBelow merges sources that lie in one folder.
func openBelow(t *testing.T, root string, config OpenConfig, names ...string) (*Set, error) {
	t.Chdir(root)
	set, err := OpenAll(t.Context(), names, config)
	if err == nil {
		t.Cleanup(func() { expect.NoError(t, set.Close()) })
	}
	return set, err
}

func TestSourcesMerge(t *testing.T) {
	files := datatest.Pictures("a/train/cat/1.jpg", "a/train/dog/2.jpg", "a/test/cat/3.jpg", "inbox/4.jpg", "b/fox/5.jpg")
	root := files.And(datatest.Files{
		"a/train/fox/":   nil,
		"sheet.csv":      []byte("path,label\na/test/cat/3.jpg,dog\ninbox/4.jpg,cat\n"),
		"copies.zip":     datatest.Files{"cat/x.jpg": files["a/train/dog/2.jpg"], "dog/y.jpg": files["a/test/cat/3.jpg"]}.Zip(),
		"torn.csv":       []byte("path,label\na/train/cat/1.jpg,cat\ninbox/same.jpg,dog\n"),
		"inbox/same.jpg": files["a/train/cat/1.jpg"],
	}).Write(t)
	for _, c := range []struct {
		sources    []string
		want, note string
	}{
		{[]string{"a", "b"}, "test:cat train:cat train:dog train:fox", ""},
		{[]string{"a", "./a/"}, "test:cat train:cat train:dog", ""},
		{[]string{"a", "sheet.csv"}, "test:dog train:cat train:dog train:cat", `3.jpg is "dog", not "cat"`},
		{[]string{"sheet.csv", "a"}, "test:cat train:cat train:cat train:dog", `3.jpg is "cat", not "dog"`},
		{[]string{"a", "copies.zip"}, "test:dog train:cat train:cat", "disagree on 2 images"},
		{[]string{"a", "torn.csv"}, "test:cat train:cat train:dog train:cat train:dog", ""},
	} {
		set := must(openBelow(t, root, OpenConfig{}, c.sources...))
		expect.Equal(t, fmt.Sprint(c.sources), partsAndClasses(set), c.want)
		expect.Equal(t, "has notes", set.Notes() != nil, c.note != "")
		expect.Mentions(t, set.Notes(), c.note)
		expect.Equal(t, "fox is an empty class", len(set.emptyClasses) == 1, !slices.Contains(c.sources, "b"))
	}
	_, err := openBelow(t, root, OpenConfig{}, "copies.zip", "inbox")
	expect.Mentions(t, err, "inbox", "no class folders")
}

func TestEachSourceIsSplitAsItWouldBeAlone(t *testing.T) {
	paths := []string{
		"a/train/cat/1.jpg", "a/train/dog/2.jpg", "a/val/cat/3.jpg", "a/test/dog/4.jpg",
		"b/train/cat/5.jpg", "b/train/dog/6.jpg", "b/val/dog/7.jpg",
	}
	for i := range 10 {
		paths = append(paths, fmt.Sprintf("new/fox/%d.jpg", i))
	}
	set := prepare(t, must(openBelow(t, datatest.Pictures(paths...).Write(t), OpenConfig{}, "a", "b", "new")), tiny)
	train, val, err := set.Split(SplitConfig{Seed: 1})
	expect.NoError(t, err)
	expect.Equal(t, "trained on", train.Counts(), []int{2, 2, 8})
	expect.Equal(t, "held out", val.Counts(), []int{1, 1, 2})
	scored := set.ForEvaluation()
	expect.Equal(t, "scored", scored.Counts(), []int{0, 2, 10})
	expect.Equal(t, "the first", filepath.Base(scored.Name(0)), "4.jpg")
}

func classesNamed(names ...string) *Set {
	var examples []Example
	for i, name := range names {
		examples = append(examples, Example{Class: name, Image: datatest.Scene(i, 4, 4)})
	}
	return must(New(examples))
}

func TestExcludeTakesPatternsButPrefersNames(t *testing.T) {
	set := classesNamed("a*", "a/b", "ab", "b1", "b[1]", "c[")
	for text, want := range map[string][]string{
		"a*":    {"a/b", "ab", "b1", "b[1]", "c["},
		"b[1]":  {"a*", "a/b", "ab", "b1", "c["},
		"c[":    {"a*", "a/b", "ab", "b1", "b[1]"},
		"*b":    {"a*", "b1", "b[1]", "c["},
		"[!a]*": {"a*", "a/b", "ab"},
	} {
		expect.Equal(t, text, must(set.Exclude(text)).Classes(), want)
	}
	_, err := set.Exclude("z*")
	expect.Mentions(t, err, `"z*"`, `"ab"`)
}

func TestClassesThatAreSpelledAlikeAreNamed(t *testing.T) {
	warnings := classesNamed("rolled in", "Rolled_in", "rolled-in", "rust", "rust ", "-1", "1", "dent").Report().ClassWarnings()
	expect.Mentions(t, warnings, `hyphens: "Rolled_in", "rolled in", "rolled-in", "rust", "rust "]`)
}
