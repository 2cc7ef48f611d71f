package data

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// validText spells out the bytes of a name that is not UTF-8, so that it survives a model's JSON.
func validText(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strings.Trim(strconv.Quote(name), `"`)
}

// classKey is the same for the composed and the decomposed spelling of an accent.
func classKey(name string) string { return norm.NFC.String(validText(name)) }

func labelsByKey(classes []string) map[string]int {
	labels := make(map[string]int, len(classes))
	for label, class := range slices.Backward(classes) {
		labels[classKey(class)] = label
	}
	return labels
}

// compareClasses puts numbers first, by value, and other names in the order of their bytes.
func compareClasses(a, b string) int {
	value := func(name string) uint64 {
		if number, err := strconv.ParseUint(name, 10, 63); err == nil {
			return number
		}
		return 1 << 63
	}
	return cmp.Or(cmp.Compare(value(a), value(b)), cmp.Compare(a, b))
}

// ClassIndex finds name in classes, or returns -1. Its accents may be spelled either way, and where
// the classes are ImageNet's it may be a WordNet id such as n01440764.
func ClassIndex(classes []string, name string) int { return classFinder(classes)(name) }

// classFinder is ClassIndex for many names.
func classFinder(classes []string) func(name string) int {
	labels := labelsByKey(classes)
	return func(name string) int {
		if label, known := labels[classKey(name)]; known {
			return label
		}
		return imageNetIndex(classes, name)
	}
}
