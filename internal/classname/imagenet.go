package classname

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// synsetList holds the WordNet ids of ImageNet's 1,000 classes. Their sorted order is that of a model's outputs.
//
//go:embed imagenet_synsets.txt
var synsetList string

var synsets = sync.OnceValue(func() []string { return strings.Fields(synsetList) })

// synsetName matches a WordNet id, alone or before a word for it, as in n02085620-Chihuahua.
var synsetName = regexp.MustCompile(`^(n\d{8})(?:$|[-_ ])`)

// imageNetIndex finds the output for a WordNet id among an ImageNet model's classes, or returns -1.
// It goes by position, since every library spells the names its own way.
func imageNetIndex(classes []string, name string) int {
	id := synsetName.FindStringSubmatch(name)
	background := len(classes) - len(synsets()) // TensorFlow's models have one more class, which comes first.
	if id == nil || background != 0 && background != 1 {
		return -1
	}
	first, last := strings.ToLower(classes[background]), strings.ToLower(classes[len(classes)-1])
	isImageNet := strings.Contains(first, "tench") && strings.Contains(last, "toilet") || first == "0" && last == "999"
	if index, found := slices.BinarySearch(synsets(), id[1]); found && isImageNet {
		return background + index
	}
	return -1
}
