package dataset

import (
	"errors"
	"slices"

	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/internal/setting"
)

// ColumnNames are the headings that a user gives a table's columns. One that is empty, or that a table
// lacks, leaves that column to the usual headings, so that tables of both sorts can be merged.
type ColumnNames struct{ Path, Label, Split, Group string }

// columnSettings are the settings that give the names, in the order of [ColumnNames.list].
var columnSettings = [...]setting.Name{"path-column", "label-column", "split-column", "group-column"}

func (n ColumnNames) list() [4]string { return [...]string{n.Path, n.Label, n.Split, n.Group} }

// columnNamed finds a heading as it is typed, or else in another case or spacing. It returns -1 if there is none.
func columnNamed(header []string, name string) int {
	if name == "" {
		return -1
	}
	if i := slices.Index(header, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(header, func(cell string) bool { return heading(cell) == heading(name) })
}

// apply overrules the columns that were found by the usual headings.
func (n ColumnNames) apply(c *columns) *columns {
	roles := [...]*int{&c.path, &c.label, &c.split, &c.group}
	var named [len(roles)]int
	for i, name := range n.list() {
		named[i] = columnNamed(c.header, name)
	}
	for i, role := range roles {
		if named[i] >= 0 || slices.Contains(named[:], *role) { // A column that is named for one role loses any other.
			*role = named[i]
		}
	}
	if named[0] >= 0 {
		c.pixels = nil
	}
	return c
}

// findColumns is the function of that name, with the user's headings first.
func (t *table) findColumns(cells []string) (*columns, error) {
	names := t.tree.columnNames
	c := names.apply(knownColumns(cells))
	hasImages := c.pixels == nil && c.path >= 0 || c.pixels != nil && isSquare(len(c.pixels))
	if len(cells) > 1 && (columnNamed(cells, names.Path) >= 0 || columnNamed(cells, names.Label) >= 0 && hasImages) {
		return c, nil
	}
	c, err := findColumns(t.above, cells, t.isImage)
	if c != nil {
		names.apply(c)
	}
	return c, err
}

// has reports whether the table has the column that the user gave a name.
func (t *table) has(name string) bool { return columnNamed(t.columns.header, name) >= 0 }

// isNamed reports whether the table has any column that the user named, and so is the one that they mean.
func (t *table) isNamed() bool {
	names := t.tree.columnNames.list()
	return slices.ContainsFunc(names[:], t.has)
}

// suggestNames adds the table's headings to the error of one in which no labels were found.
func (t *table) suggestNames(err error) error {
	if !errors.Is(err, errNoColumns) || t.columns == nil || t.columns.header == nil {
		return err
	}
	return setting.Errorf("%w; give one of its headings as %s: %s", err, columnSettings[1], quote.Some(t.columns.header, 20))
}

// Check refuses a name that none of the tables that gave the labels has.
func (n ColumnNames) Check(sources Sources) error {
	var headers [][]string
	for _, source := range sources {
		for _, e := range source.Entries {
			if e.header != nil && (headers == nil || !slices.Equal(e.header, headers[len(headers)-1])) {
				headers = append(headers, e.header)
			}
		}
	}
	for i, name := range n.list() {
		switch {
		case name == "" || slices.ContainsFunc(headers, func(header []string) bool { return columnNamed(header, name) >= 0 }):
		case headers == nil:
			return setting.Invalid(string(columnSettings[i]), name, "the labels do not come from a table with such a column; give the path of the table")
		default:
			return setting.Invalid(string(columnSettings[i]), name, "the table has no such column; it has %s", quote.Some(headers[0], 20))
		}
	}
	return nil
}
