// Package classname orders and matches the names of classes.
package classname

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Printable spells out the bytes of a name that is not UTF-8, so that it survives a model's JSON.
func Printable(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strings.Trim(strconv.Quote(name), `"`)
}

// Key is the same for the composed and the decomposed spelling of an accent.
func Key(name string) string { return norm.NFC.String(Printable(name)) }

// Labels gives the place of each class by its [Key]: the first, if it occurs twice.
func Labels(classes []string) map[string]int {
	labels := make(map[string]int, len(classes))
	for label, class := range slices.Backward(classes) {
		labels[Key(class)] = label
	}
	return labels
}

// Compare puts numbers first, by value, and other names in the order of their bytes.
func Compare(a, b string) int {
	value := func(name string) uint64 {
		if number, err := strconv.ParseUint(name, 10, 63); err == nil {
			return number
		}
		return 1 << 63
	}
	return cmp.Or(cmp.Compare(value(a), value(b)), cmp.Compare(a, b))
}

// Index finds name in classes, or returns -1. Its accents may be spelled either way, and where
// the classes are ImageNet's it may be a WordNet id such as n01440764.
func Index(classes []string, name string) int { return Finder(classes)(name) }

// Finder is Index for many names.
func Finder(classes []string) func(name string) int {
	labels := Labels(classes)
	return func(name string) int {
		if label, known := labels[Key(name)]; known {
			return label
		}
		return imageNetIndex(classes, name)
	}
}
