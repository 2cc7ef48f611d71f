package dataset

import (
	"cmp"
	"strings"
)

// noLabels is the cell that says, beyond doubt, that an image shows none of the classes.
const noLabels = "[]"

// LabelCell writes an image's labels as a table gives them.
func LabelCell(labels []string) string { return cmp.Or(strings.Join(labels, "|"), noLabels) }

// findMultiLabel notes whether any image has several labels, in one row or in several, or is said to have none.
func (t *table) findMultiLabel() {
	first := map[listedImage]string{}
	t.labelledParts = map[Part]bool{}
	for _, r := range t.rows {
		labels, _ := t.labelsIn(r) // addEntry reports a faulty row.
		listed := listedImage{strings.ReplaceAll(r.cell(t.columns.path), `\`, "/"), PartNamed(r.cell(t.columns.split))}
		if len(labels) > 0 && listed.path != "" {
			labels = addLabel(labels, first[listed])
			first[listed] = labels[0]
		}
		saysNone := r.cell(t.columns.label) == noLabels
		t.multiLabel = t.multiLabel || len(labels) > 1 || saysNone
		t.labelledParts[listed.part] = t.labelledParts[listed.part] || len(labels) > 0 || saysNone
	}
}

// meansNone tells a row whose image shows none of the classes from one that nobody has labelled.
// A part with no label at all, such as a competition's test part, has only the latter.
func (t *table) meansNone(r row) bool {
	cell := r.cell(t.columns.label)
	return t.multiLabel && (cell == noLabels || cell == "") && t.labelledParts[PartNamed(r.cell(t.columns.split))]
}

// firstLabel is empty for an image that has none.
func (e Entry) firstLabel() string { return row{cells: e.Labels}.cell(0) }
