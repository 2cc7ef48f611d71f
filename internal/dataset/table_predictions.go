package dataset

// This file reads what only a sheet of predictions, from cnn predict --csv, says about its rows.

import (
	"errors"
	"slices"
	"strings"
)

// headed finds a column by its [heading], or returns -1.
func (t *table) headed(name string) int {
	return slices.IndexFunc(t.columns.header, func(cell string) bool { return heading(cell) == name })
}

// takeUnanswered removes the rows that neither the model nor a person has labelled. However many there
// are, they are no fault of the table, and they do not mean "none of the labels".
func (t *table) takeUnanswered() (skipped []Skipped, err error) {
	unsure, failure := t.headed("unsure"), t.headed("error")
	switch {
	case unsure < 0 || t.headed("predicted") < 0:
		return nil, nil
	case t.columns.label < 0: // Its columns of yes and no would pass for classes.
		return nil, errors.New(`the sheet of predictions has lost its column "label"; give that heading to the column with the right answers`)
	}
	t.rows = slices.DeleteFunc(t.rows, func(r row) bool {
		abstained, _ := parseFlag(r.cell(unsure))
		switch {
		case r.cell(t.columns.label) != "":
			return false
		case r.cell(failure) != "":
			skipped = append(skipped, Skipped{t.rowName(r.line), "the row has no label, since its image could not be read"})
		case abstained:
			skipped = append(skipped, Skipped{t.rowName(r.line), "the row has no label, since the model was unsure"})
		default:
			return false
		}
		return true
	})
	if len(t.rows) == 0 {
		return nil, errors.New("no row has a label yet; fill in the column for some of the images")
	}
	return skipped, nil
}

// keepClassesWhole drops the separators that the name of a predicted class holds, as "dent; deep" does.
// A multi-label model's own bars stay.
func (t *table) keepClassesWhole(separators string) string {
	if t.headed("unsure") < 0 {
		return separators
	}
	var classes strings.Builder
	for class := range t.values(t.headed("predicted")) {
		classes.WriteString(class)
	}
	return strings.Map(func(separator rune) rune {
		if strings.ContainsRune(classes.String(), separator) && (separator != '|' || t.labelHeading() == "label") {
			return -1
		}
		return separator
	}, separators)
}
