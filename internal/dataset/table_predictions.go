package dataset

import (
	"errors"
	"slices"
)

var errAllUnanswered = errors.New("no row has a label yet; fill in the column for some of the images")

// takeUnanswered removes from a sheet of predictions the rows that neither the model nor a person has
// labelled. However many there are, they are no fault of the table, and they do not mean "none of the labels".
func (t *table) takeUnanswered() (skipped []Skipped) {
	column := func(name string) int {
		return slices.IndexFunc(t.columns.header, func(cell string) bool { return heading(cell) == name })
	}
	unsure, failure := column("unsure"), column("error")
	if column("predicted") < 0 || t.columns.label < 0 {
		return nil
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
	return skipped
}
