package dataset

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var partNames = map[string]Part{
	"train": Train, "training": Train,
	"val": Validation, "valid": Validation, "validation": Validation,
	"test": Test, "testing": Test, "t10k": Test,
}

var camelCase = regexp.MustCompile(`([a-z])([A-Z])`)

// partIn finds the part that a name such as mnist_test.csv, trainLabels.csv or t10k speaks of, or returns "".
func partIn(name string) Part {
	separates := func(r rune) bool { return r < 'a' && (r < '0' || r > '9') }
	name = camelCase.ReplaceAllString(name, "$1 $2")
	for _, word := range slices.Backward(strings.FieldsFunc(strings.ToLower(name), separates)) {
		if part := partNames[word]; part != "" {
			return part
		}
	}
	return ""
}

// partWord finds one of partNames, the longest first, in a name such as seg_train or val2017.
var partWord = regexp.MustCompile(`training|train|validation|valid|val|testing|test|t10k`)

// partsAmong gives the part that each folder is, by its path, or nil if they are not a data set's
// parts. Those have names that differ only in the part's word: train and test, or training_set and
// test_set. A lone "train" is a class, as among vehicles.
func partsAmong(folders []folder) map[string]Part {
	families := map[string]map[string]Part{} // by what is left of the name
	for _, f := range folders {
		name := strings.ToLower(f.name())
		for _, at := range partWord.FindAllStringIndex(name, -1) {
			rest := name[:at[0]] + "\x00" + name[at[1]:]
			if families[rest] == nil {
				families[rest] = map[string]Part{}
			}
			families[rest][f.path] = partNames[name[at[0]:at[1]]]
		}
	}
	for _, rest := range slices.Sorted(maps.Keys(families)) { // The bare words come first.
		parts := slices.Compact(slices.Sorted(maps.Values(families[rest])))
		if len(parts) >= 2 && (rest == "\x00" || slices.Contains(parts, Train)) {
			return families[rest]
		}
	}
	return nil
}

var (
	// shardName matches one of the numbered folds or download shards of a data set.
	shardName = regexp.MustCompile(`(?i)(?:^|[-_ ])(?:k?fold|cv|split|shard|chunk|images(?:[-_ ]?part)?)[-_ ]?\d+$`)
	// shardOrClassName matches names that a shard may have, but so may a class of a factory's products.
	shardOrClassName = regexp.MustCompile(`(?i)^(?:part|batch|set|subset)[-_ ]?\d+$`)
	// containerName matches names that say nothing of what the images show, such as train_images or part2.
	containerName = regexp.MustCompile(`(?i)^(?:(?:images?|imgs?|data(?:set)?|files|jpe?g|png|unknown|unlabell?ed|part|batch|set|subset|` +
		partWord.String() + `)[-_ \d]*)+$`)
	digits = regexp.MustCompile(`\d+`)
)

// areShards reports whether folders divide a data set into pieces, and not into classes.
func areShards(folders []folder, name *regexp.Regexp) bool {
	return len(folders) > 1 && most(folders, func(f folder) bool { return name.MatchString(f.name()) })
}

// areContainers reports whether none of the names says what its images show.
func areContainers(names map[string]bool) bool {
	for name := range names {
		if !containerName.MatchString(name) {
			return false
		}
	}
	return true
}

// areNumbered reports whether names differ only in their digits.
func areNumbered(names map[string]bool) bool {
	stems := map[string]bool{}
	for name := range names {
		stems[digits.ReplaceAllString(name, "0")] = true
	}
	return len(stems) == 1
}

// PartNamed gives the part that a word such as "Training" or "valid" stands for, or "".
func PartNamed(word string) Part { return partNames[strings.ToLower(word)] }
