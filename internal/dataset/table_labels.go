package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/classname"
)

// missingLabels is what spreadsheets and data frames write for no value.
var missingLabels = []string{"", "NaN", "N/A", "n/a", "NULL", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"}

// parseFlag reads a cell of a one-hot column. CelebA writes -1 for 0, and a spreadsheet may leave it empty.
func parseFlag(cell string) (on, ok bool) {
	switch strings.ToLower(cell) {
	case "true", "yes":
		return true, true
	case "false", "no", "-1", "":
		return false, true
	}
	level, ok := parseLevel(cell)
	return ok && level == 1, ok && level <= 1
}

// findLabels settles where a table of paths keeps its labels: in one column, or in one for each class.
func (t *table) findLabels() error {
	if t.hasPlainLabel() {
		return nil
	}
	c := t.columns
	var others, flags []int
	for i, name := range c.header {
		// A class may be called "group" or "part", so a column of flags goes by its cells.
		isFlag := most(t.rows, func(r row) bool {
			_, ok := parseFlag(r.cell(i))
			return ok
		})
		switch {
		case i == c.path || name == "":
		case isFlag && slices.ContainsFunc(t.rows, func(r row) bool { return r.cell(i) != "" }):
			flags, others = append(flags, i), append(others, i)
		case i != c.split && i != c.group:
			others = append(others, i)
		}
	}
	// Among letters, "y" is a class; beside a flag or two, "target" is the label.
	labelIsAClass := slices.Contains(flags, c.label) && len(flags) == len(others) &&
		!slices.ContainsFunc(t.rows, func(r row) bool { return len(flagsSet(r, flags)) != 1 })
	switch {
	case len(flags) > 1 && (c.label < 0 || labelIsAClass):
		c.oneHot, c.label = flags, -1
		for _, column := range []*int{&c.split, &c.group} {
			if slices.Contains(flags, *column) {
				*column = -1
			}
		}
	case c.label < 0 && len(others) == 1 && !t.isUnique(others[0]):
		c.label = others[0]
	case c.label < 0:
		return errNoColumns
	}
	return nil
}

// isUnique reports whether nearly every row has a value of its own in a column, as with captions.
func (t *table) isUnique(column int) bool {
	const leastRows = 10
	return len(t.rows) >= leastRows && 10*len(t.values(column)) > 9*len(t.rows)
}

func (t *table) values(column int) map[string]bool {
	values := map[string]bool{}
	for _, r := range t.rows {
		values[plainSpaces(r.cell(column))] = true
	}
	return values
}

func (t *table) labelHeading() string {
	return heading(row{cells: t.columns.header}.cell(t.columns.label))
}

// hasPlainLabel reports whether the header leaves no doubt that the table holds labels.
func (t *table) hasPlainLabel() bool {
	return t.columns.oneHot != nil || t.has(t.tree.columnNames.Label) || plainLabelHeading.MatchString(t.labelHeading())
}

func flagsSet(r row, columns []int) []int {
	return slices.DeleteFunc(slices.Clone(columns), func(i int) bool {
		on, _ := parseFlag(r.cell(i))
		return !on
	})
}

// findLabelSeparators gives the characters that divide the labels in a cell. Bars and semicolons
// always do. Commas and spaces also occur in names, so they need evidence.
func (t *table) findLabelSeparators() string {
	values, name := t.values(t.columns.label), t.labelHeading()
	leastEvidence := 2 // "sea horse" may well be a class beside "sea" and "horse"
	if strings.HasSuffix(name, "labels") || name == "classes" {
		leastEvidence = 1
	}
	switch {
	case slices.ContainsFunc(t.rows, func(r row) bool { return strings.ContainsAny(r.cell(t.columns.label), "|;") }):
		return "|;"
	case areLists(values, ",", 1):
		return ","
	case areLists(values, " ", leastEvidence) || name == "tags":
		return ", "
	}
	return ""
}

// areLists reports whether the values that hold a separator are lists of labels. They are if half
// are made of words that also stand alone or in another order, or if they mix few words in many ways.
func areLists(values map[string]bool, separator string, leastEvidence int) bool {
	var lists [][]string
	orders, words, lengths := map[string]int{}, map[string]bool{}, map[int]bool{}
	for value := range values {
		if list := splitLabels(value, separator); len(list) > 1 {
			slices.Sort(list)
			lists, lengths[len(list)] = append(lists, list), true
			orders[strings.Join(list, separator)]++
			for _, word := range list {
				words[word] = true
			}
		}
	}
	evidence := 0
	for _, list := range lists {
		if orders[strings.Join(list, separator)] > 1 || !slices.ContainsFunc(list, func(word string) bool { return !values[word] }) {
			evidence++
		}
	}
	return evidence >= leastEvidence && 2*evidence >= len(lists) || len(lengths) > 1 && len(lists) > 2*len(words)
}

// splitLabels gives the different labels in a cell. A list in brackets is as Python and JSON write one.
func splitLabels(cell, separators string) (labels []string) {
	cell, padding := plainSpaces(cell), " "
	if strings.HasPrefix(cell, "[") && strings.HasSuffix(cell, "]") {
		cell, separators, padding = cell[1:len(cell)-1], ",", ` '"`
	}
	for label := range strings.FieldsFuncSeq(cell, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		labels = addLabel(labels, strings.Trim(label, padding))
	}
	return labels
}

// plainSpaces replaces the no-break spaces of text that was pasted from a web page.
func plainSpaces(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

func addLabel(labels []string, label string) []string {
	if slices.Contains(missingLabels, label) || slices.ContainsFunc(labels, func(l string) bool { return classname.Key(l) == classname.Key(label) }) {
		return labels
	}
	return append(slices.Clip(labels), label)
}

// labelsIn gives a row's labels, of which there may be none.
func (t *table) labelsIn(r row) (labels []string, err error) {
	c := t.columns
	for _, i := range c.oneHot {
		switch on, ok := parseFlag(r.cell(i)); {
		case !ok:
			return nil, fmt.Errorf("the column %q holds %q, not 0 or 1", c.header[i], r.cell(i))
		case on && heading(c.header[i]) != "unlabeled": // Roboflow's column for no label
			labels = addLabel(labels, plainSpaces(c.header[i]))
		}
	}
	labels = append(labels, splitLabels(r.cell(c.label), t.labelSeparators)...)
	if c.ragged {
		for i := c.label + 1; i < len(r.cells); i++ {
			labels = addLabel(labels, r.cell(i))
		}
	}
	return labels, nil
}
