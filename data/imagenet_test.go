package data

import (
	"slices"
	"strconv"
	"testing"
)

// imageNetClasses stands in for the names of ImageNet's classes.
func imageNetClasses(first, last string) []string {
	classes := make([]string, 1000)
	for i := range classes {
		classes[i] = strconv.Itoa(i)
	}
	classes[0], classes[999] = first, last
	return classes
}

func TestWordNetIDsFindImageNetOutputs(t *testing.T) {
	named := imageNetClasses("tench", "toilet tissue")
	for name, want := range map[string]int{
		"n01440764": 0, "n01484850": 2, "n02085620-Chihuahua": 151, "n15075141": 999, "tench": 0, "n00000001": -1, "n014407641": -1,
	} {
		equal(t, name, ClassIndex(named, name), want)
	}
	equal(t, "spelled otherwise", ClassIndex(imageNetClasses("Tench, Tinca tinca", "toilet_paper"), "n01443537"), 1)
	equal(t, "numbered", ClassIndex(imageNetClasses("0", "999"), "n01443537"), 1)
	equal(t, "after a background class", ClassIndex(slices.Insert(named, 0, "background"), "n01443537"), 2)
	equal(t, "a thousand other classes", ClassIndex(imageNetClasses("abbey", "zoo"), "n01443537"), -1)
}

func TestSynsetFoldersAreScoredAgainstImageNetOutputs(t *testing.T) {
	set := load(t, pictures("n01440764/1.jpg", "n01484850/2.jpg", "n01484850/3.jpg").write(t))
	equal(t, "images", must(set.Match(imageNetClasses("tench", "toilet tissue"))).Counts()[:4], []int{1, 0, 2, 0})
}
