package classname

import (
	"slices"
	"strconv"
	"testing"

	"github.com/cnn/cnn/internal/expect"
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
		expect.Equal(t, name, Index(named, name), want)
	}
	expect.Equal(t, "spelled otherwise", Index(imageNetClasses("Tench, Tinca tinca", "toilet_paper"), "n01443537"), 1)
	expect.Equal(t, "numbered", Index(imageNetClasses("0", "999"), "n01443537"), 1)
	expect.Equal(t, "after a background class", Index(slices.Insert(named, 0, "background"), "n01443537"), 2)
	expect.Equal(t, "a thousand other classes", Index(imageNetClasses("abbey", "zoo"), "n01443537"), -1)
}
