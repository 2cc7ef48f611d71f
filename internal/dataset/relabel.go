package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/cnn/cnn/internal/bom"
	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/internal/setting"
)

// SuspectsHeader heads a sheet of labels to check. People edit "label"; "was" tells which rows they have edited.
var SuspectsHeader = []string{"path", "label", wasHeading, "looks_like", "doubt"}

const wasHeading = "was"

// holdsSuspects reports whether the table is such a sheet, which labels only a few of the images around it.
func (t *table) holdsSuspects() bool {
	return t.columns != nil && !slices.ContainsFunc(SuspectsHeader, func(name string) bool { return !t.has(name) })
}

// correction is a row of a sheet for [Contents.Relabel].
type correction struct {
	line             int
	path, label, was string
}

// edited reports whether the row asks for anything. An empty label does only where there was one.
func (c correction) edited() bool { return classname.Key(c.label) != classname.Key(c.was) }

func readCorrections(ctx context.Context, name string) (rows []correction, err error) {
	folder := &tree{root: filepath.Dir(name), onDisk: true}
	t := &table{imageIndex: newImageIndex(folder, func() []file { return nil }), path: filepath.Base(name)}
	if err = folder.diskFile(t.path).stream(ctx, func(r io.Reader) error { return t.readCSV(bom.Reader(r)) }); err != nil && !errors.Is(err, errNoColumns) {
		return nil, err
	}
	if t.columns == nil || t.columns.path < 0 || t.columns.label < 0 {
		return nil, errors.New(`it is not a table with the columns "path" and "label"; save it as CSV, with its header`)
	}
	was := columnNamed(t.columns.header, wasHeading)
	for _, r := range t.rows {
		c := correction{r.line, r.cell(t.columns.path), r.cell(t.columns.label), r.cell(was)}
		if strings.ContainsRune(c.path+c.label, utf8.RuneError) {
			return nil, fmt.Errorf("line %d: %w", r.line, errNotUTF8)
		}
		rows = append(rows, c)
	}
	return rows, nil
}

// Relabel gives images the labels of a sheet, and drops those whose label was deleted in it. If strict,
// it refuses a label that is none of the classes, as a slip of the pen would be, and a sheet whose files are all gone.
func (c *Contents) Relabel(ctx context.Context, sheet string, strict bool) error {
	rows, err := readCorrections(ctx, sheet)
	if err != nil {
		return err
	}
	find, classes := c.finder(filepath.Dir(sheet)), c.classesByKey()
	byEntry, strangers, anyFound := map[int]correction{}, []string(nil), len(rows) == 0
	for _, row := range rows {
		entries, exists := find(row.path)
		if anyFound = anyFound || exists; !row.edited() {
			continue
		}
		if entries == nil {
			strangers = append(strangers, fmt.Sprintf("%s (line %d)", row.path, row.line))
		}
		for _, i := range entries {
			if other, twice := byEntry[i]; twice && other.label != row.label {
				return fmt.Errorf("lines %d and %d give %s different labels; keep one row", other.line, row.line, row.path)
			}
			byEntry[i] = row
		}
	}
	if strict && !anyFound {
		return fmt.Errorf("none of its images can be found, such as %s; its paths start from its own folder, or from the current one", rows[0].path)
	}
	var kept []Entry
	var changes, dropped []string
	for i, e := range c.Entries {
		if row, listed := byEntry[i]; listed && row.label == "" {
			dropped = append(dropped, e.Name)
			continue
		} else if listed {
			labels, unknown := labelsAmong(classes, row.label)
			if strict && unknown != "" {
				return setting.Errorf("line %d: %q is not one of the classes, %s; correct it, or to add a class give a table of its images as one more %s",
					row.line, unknown, quote.Some(slices.Sorted(maps.Values(classes)), 10), setting.Name("data"))
			}
			if !sameLabels(e.Labels, labels) {
				changes, e.Labels = append(changes, describeChange(e, labels)), labels
			}
		}
		kept = append(kept, e)
	}
	c.Entries, c.EmptyClasses = kept, slices.Sorted(maps.Values(classes)) // A class may have lost its last image.
	c.dropFilledClasses()
	note := func(format, noun string, list []string) {
		if len(list) > 0 {
			c.Notes = append(c.Notes, fmt.Sprintf(format, sheet, quote.Count(len(list), noun), firstFew(list)))
		}
	}
	note("%s corrects %s: %s.", "label", changes)
	note("%s leaves out %s: %s.", "image", dropped)
	if strict {
		note("%s has %s for images that are not in this data: %s.", "correction", strangers)
		if len(changes)+len(dropped)+len(strangers) == 0 {
			c.Notes = append(c.Notes, sheet+` changes nothing: corrections go in its column "label".`)
		}
	}
	return nil
}

// classesByKey gives the data's own spelling of each class.
func (c *Contents) classesByKey() map[string]string {
	classes := map[string]string{}
	for _, class := range c.EmptyClasses {
		classes[classname.Key(class)] = class
	}
	for _, e := range c.Entries {
		for _, class := range e.Labels {
			classes[classname.Key(class)] = class
		}
	}
	return classes
}

// labelsAmong reads a cell as one of the classes or else as a list, and names any label that is not among them.
func labelsAmong(classes map[string]string, cell string) (labels []string, unknown string) {
	if class, known := classes[classname.Key(cell)]; known {
		return []string{class}, ""
	}
	if labels = splitLabels(cell, "|;"); labels == nil && cell != noLabels {
		labels = []string{cell} // such as #REF!
	}
	for _, label := range labels {
		if _, known := classes[classname.Key(label)]; !known {
			unknown = label
		}
	}
	return labels, unknown
}

// finder makes a search for the entries that a path in a sheet names, from the sheet's folder or else
// from the current one. It also tells whether there is such an image at all, in the data or on disk.
func (c *Contents) finder(sheetFolder string) func(path string) (entries []int, exists bool) {
	folders := map[string]string{} // without links, by their names
	identify := func(name string) string {
		folder := filepath.Dir(name)
		if _, known := folders[folder]; !known {
			resolved, err := realPath(folder)
			if err != nil { // It is in an archive.
				resolved, _ = filepath.Abs(folder)
			}
			folders[folder] = resolved
		}
		return norm.NFC.String(classname.Printable(filepath.Join(folders[folder], filepath.Base(name))))
	}
	byIdentity := make(map[string][]int, len(c.Entries))
	for i, e := range c.Entries {
		identity := identify(e.Name)
		byIdentity[identity] = append(byIdentity[identity], i)
	}
	return func(path string) (entries []int, exists bool) {
		names := []string{filepath.FromSlash(strings.ReplaceAll(path, `\`, "/")), path}
		if !filepath.IsAbs(path) {
			names = slices.Concat([]string{filepath.Join(sheetFolder, names[0]), filepath.Join(sheetFolder, path)}, names)
		}
		for _, name := range names {
			_, err := os.Stat(name)
			if entries = byIdentity[identify(name)]; entries != nil || err == nil {
				return entries, true
			}
		}
		return nil, false
	}
}
