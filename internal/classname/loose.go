package classname

import (
	"path"
	"regexp"
	"strings"
)

// separator matches what people put between words. A hyphen before a digit may be a minus.
var separator = regexp.MustCompile(`[\s\p{Zs}_]|-(\D)`)

// LooseKey is the same for names that differ only in case, spaces, underscores or hyphens.
func LooseKey(name string) string {
	return separator.ReplaceAllString(strings.ToLower(Key(name)), "$1")
}

// Select lists the classes that text stands for: the class of that name if there is one, and else
// those that match it as a shell pattern. A pattern that is not valid matches none.
func Select(classes []string, text string) (selected []string) {
	if i := Index(classes, text); i >= 0 {
		return classes[i : i+1 : i+1]
	}
	// A slash in a class's name is like any other character, and the shell's [!a] is [^a] in Go.
	plain := func(name string) string { return strings.ReplaceAll(Key(name), "/", "\x00") }
	pattern := strings.ReplaceAll(plain(text), "[!", "[^")
	for _, class := range classes {
		if matches, _ := path.Match(pattern, plain(class)); matches {
			selected = append(selected, class)
		}
	}
	return selected
}
