package data

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/quote"
)

// Warnings gives the faults in a few short lines, to show before training.
func (r Report) Warnings() (lines []string) {
	const mostNamed = 5
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if r.MultiLabel != nil {
		add("%v", r.MultiLabel)
	}
	for _, skipped := range r.Skipped[:min(len(r.Skipped), mostNamed)] {
		add("skipped %s: %s", skipped.File, skipped.Reason)
	}
	if len(r.Skipped) > 1 {
		add("skipped %d files in all", len(r.Skipped))
	}
	for _, files := range r.Conflicts[:min(len(r.Conflicts), mostNamed)] {
		add("label conflict, the same picture is in different classes: %s", quoteSome(files))
	}
	if len(r.Conflicts) > mostNamed {
		add("%d label conflicts in all", len(r.Conflicts))
	}
	if len(r.Leaks) > 0 {
		add("%s in both the train part and a held-out part, as a copy or a near copy; not scored", quote.Count(len(r.Leaks), "picture"))
	}
	if groups := len(r.Duplicates) + len(r.LookAlikes); groups > len(r.Leaks) {
		add("%s of duplicates or nearly identical pictures; a random split keeps each on one side", quote.Count(groups, "group"))
	}
	return append(lines, r.ClassWarnings()...)
}

// ClassWarnings gives those of the warnings that are about whole classes.
func (r Report) ClassWarnings() (lines []string) {
	var lone, allAlike, caseTwins, spacedTwins, likeSplit []string
	spellings := map[string][]string{}
	for _, class := range r.Classes {
		key := classname.LooseKey(class.Name)
		spellings[key] = append(spellings[key], class.Name)
	}
	for _, class := range r.Classes {
		if alike := spellings[classname.LooseKey(class.Name)]; len(alike) > 1 && alike[0] == class.Name {
			if slices.ContainsFunc(alike, func(name string) bool { return !strings.EqualFold(name, class.Name) }) {
				spacedTwins = append(spacedTwins, alike...)
			} else {
				caseTwins = append(caseTwins, alike...)
			}
		}
		if class.Images == 1 && class.Train == 1 {
			lone = append(lone, class.Name)
		}
		if class.likeSplit {
			likeSplit = append(likeSplit, class.Name)
		}
		if class.AllAlike {
			allAlike = append(allAlike, class.Name)
		}
	}
	add := func(warning string, classes []string) {
		if len(classes) > 0 {
			lines = append(lines, warning+": "+quoteSome(classes))
		}
	}
	add("folder read as one class; if the classes are inside it, give its own path, or name the others val or test", likeSplit)
	add("empty class, left out because its folder has no images", r.EmptyClasses)
	add("class with only one image, trained on but not scored", lone)
	add("separate classes whose names differ only in case", caseTwins)
	add("separate classes whose names differ only in case, spaces, underscores or hyphens", spacedTwins)
	add("class whose pictures nearly all look the same, so its score may flatter unless the group-by setting says what belongs together", allAlike)
	return lines
}
