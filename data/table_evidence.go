package data

// A table beside folders of images may give their labels, where the folders are shards, or say
// something else about them, such as where each was taken. No one sign tells which, so several add up.

import (
	"maps"
	"path"
	"regexp"
	"slices"
)

// enoughEvidence is the sum at which a table, and not the folders, says what the classes are.
const enoughEvidence = 3

var (
	// labelsName matches the name of a file that is meant to give labels.
	labelsName = regexp.MustCompile(`(?i)label|truth|^(gt|train(ing)?)\.`)
	// listName matches that of a file that lists a data set, with its labels or without.
	listName = regexp.MustCompile(`(?i)annotation|class|data|train|val|test|index|manifest|list|^(all|meta|images|files)\.`)
	// notLabelsName matches that of one that gives each image a side, a fold or a model's answer.
	notLabelsName = regexp.MustCompile(`(?i)split|fold|result`)
)

func nameEvidence(name string) int {
	switch {
	case labelsName.MatchString(name):
		return 2
	case listName.MatchString(name) && !notLabelsName.MatchString(name):
		return 1
	}
	return 0
}

func (t *table) columnEvidence() int {
	switch {
	case t.columns.oneHot != nil: // Flags such as "blurry" and "indoors" do not exclude each other.
		if len(t.skipped) > len(t.entries)/10 || slices.ContainsFunc(t.entries, entry.hasSeveralLabels) {
			return 0
		}
		return 1
	case t.hasPlainLabel():
		return 2
	case t.hasKnownLabel() || t.columns.header == nil && !notLabelsName.MatchString(path.Base(t.path)):
		return 1
	}
	return 0
}

// folderEvidence is how strongly the folders' names say that they are not classes.
func folderEvidence(names map[string]bool) int {
	switch {
	case areContainers(names) && !most(slices.Collect(maps.Keys(names)), shardOrClassName.MatchString):
		return enoughEvidence
	case areContainers(names):
		return 2
	case areNumbered(names):
		return 1
	}
	return 0
}

// evidenceFor sums the signs that a table, and not the folders, says what the classes are.
func (l *layout) evidenceFor(t *table, folderOf map[string]string, trainingImages int) int {
	covered, agreeing := 0, 0
	folders, counts, countsIn := map[string]bool{}, map[string]int{}, map[string]map[string]int{} // of labels; by folder
	for _, e := range t.entries {
		if folder, has := folderOf[e.path]; has && !l.isHeldOut(e) {
			if !folders[folder] {
				folders[folder], countsIn[folder] = true, map[string]int{}
			}
			covered++
			counts[e.labels[0]]++
			countsIn[folder][e.labels[0]]++
			if ClassIndex(e.labels, folder) >= 0 {
				agreeing++
			}
		}
	}
	if covered == 0 && len(t.entries) > len(l.entries) && !most(t.entries, l.isHeldOut) && t.hasPlainLabel() {
		return enoughEvidence // The folders hold a few other pictures.
	}
	if len(counts) < 2 || areMostlyUnique(len(counts), covered) || 2*agreeing > covered || 2*covered <= trainingImages && !areContainers(folders) {
		return 0
	}
	// Labels follow the folders if those explain nearly all that guessing the commonest label gets wrong.
	unexplained := 0
	for _, in := range countsIn {
		unexplained += outsideCommonest(in)
	}
	ofFolders := folderEvidence(folders)
	if 10*unexplained < outsideCommonest(counts) && (ofFolders == 0 || ofFolders == 1 && len(counts) >= len(folders)) {
		return 0 // They are the same classes by other names, or kinds of them.
	}
	return ofFolders + nameEvidence(path.Base(t.path)) + t.columnEvidence()
}

// outsideCommonest sums all counts but the largest.
func outsideCommonest(counts map[string]int) int {
	sum, largest := 0, 0
	for _, count := range counts {
		sum, largest = sum+count, max(largest, count)
	}
	return sum - largest
}
