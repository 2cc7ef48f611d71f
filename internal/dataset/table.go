package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/cnn/cnn/internal/bom"
)

func isTable(name string) bool { return isCSV(name) || hasSuffix(name, ".txt", ".jsonl") }

// table is a file that lists images, by path or as pixels, with their labels.
type table struct {
	*imageIndex
	path string
	part Part // what its name says, if anything
	Contents
	err error // why it cannot be used

	columns         *columns // nil until the header or the first row of data
	above           []string // the last row before those
	rows            []row    // of a table of paths, until they are entries
	labelSeparators string
	multiLabel      bool
	labelledParts   map[Part]bool // by the split column
}

func (t *table) rowName(line int) string { return t.tree.name(t.path) + ":" + strconv.Itoa(line) }

func (x *imageIndex) readTable(ctx context.Context, f file) *table {
	t := &table{imageIndex: x, path: f.path, part: partIn(path.Base(f.path))}
	t.err = f.stream(ctx, func(r io.Reader) error {
		text := bom.Reader(r)
		if hasSuffix(f.path, ".jsonl") {
			return t.readJSONLines(text)
		}
		return t.readCSV(text)
	})
	if t.err == nil {
		t.err = t.finish()
	}
	t.rows, t.err = nil, t.suggestNames(t.err)
	return t
}

func (t *table) finish() error {
	switch {
	case t.columns == nil:
		return errNoColumns
	case len(t.rows)+len(t.Entries)+len(t.Skipped) == 0:
		return errors.New("the table has a header but no rows")
	case t.columns.pixels != nil:
		return MostFailed(t.Skipped, len(t.Entries)+len(t.Skipped))
	}
	unanswered, err := t.takeUnanswered()
	if err != nil {
		return err
	}
	t.checkPathColumn()
	if err := t.findLabels(); err != nil {
		return err
	}
	t.labelSeparators = t.keepClassesWhole(t.findLabelSeparators())
	isSplit := func(r row) bool { return PartNamed(r.cell(t.columns.split)) != "" }
	if t.part != "" && !t.has(t.tree.columnNames.Split) && !slices.ContainsFunc(t.rows, isSplit) { // In train.csv, "subset" may mean something else.
		t.columns.split = -1
	}
	t.findMultiLabel()
	for _, r := range t.rows {
		if err := t.addEntry(r); err != nil {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	if err := MostFailed(t.Skipped, len(t.Entries)+len(t.Skipped)); err != nil {
		return err
	}
	t.Skipped = append(t.Skipped, unanswered...)
	if err := t.locateImages(); err != nil {
		return err
	}
	t.joinRows()
	return nil
}

// checkPathColumn prefers a column of file names to one, headed "id" or "name", that names no image.
func (t *table) checkPathColumn() {
	if len(t.rows) == 0 || t.has(t.tree.columnNames.Path) {
		return
	}
	first := t.rows[0]
	for i, cell := range first.cells {
		if current := first.cell(t.columns.path); hasImageExtension(cell) && !hasImageExtension(current) && current != "" && !t.isImage(current) {
			t.columns.path = i
		}
	}
}

// joinRows gives an image that has a row for each of its labels one entry. In a table of one label
// each, a row that repeats another stays, since that is how some tables weight a rare class.
func (t *table) joinRows() {
	first, kept := map[listedImage]int{}, t.Entries[:0]
	for _, e := range t.Entries {
		if i, seen := first[e.listed()]; !seen {
			first[e.listed()] = len(kept)
		} else {
			for _, label := range e.Labels {
				kept[i].Labels = addLabel(kept[i].Labels, label)
			}
			if t.multiLabel {
				continue
			}
		}
		kept = append(kept, e)
	}
	t.Entries = kept
}

// listedImage identifies an image within a part.
type listedImage struct {
	path string
	part Part
}

func (e Entry) listed() listedImage { return listedImage{e.Path, e.Part} }

// alone reads the table as a whole data set, split as its images' folders are.
func (t *table) alone() Contents {
	if t.columns.pixels == nil {
		images := make([]file, len(t.Entries))
		for i, e := range t.Entries {
			images[i].path = e.Path
		}
		parts := t.tree.readFolders(images).parts
		for i := range t.Entries {
			t.Entries[i].Part = cmp.Or(t.Entries[i].Part, parts[t.Entries[i].Path])
		}
	}
	return t.Contents
}

// tablesFolder matches a folder of tables whose images lie beside it.
var tablesFolder = regexp.MustCompile(`(?i)^(annotations?|labels|meta(data)?|splits|lists|csvs?)$`)

// readNamedTable reads a table on disk. The folders around it are listed only if its paths do not lead to its images.
func readNamedTable(ctx context.Context, name string, names ColumnNames) (Contents, error) {
	folder, around := &tree{root: filepath.Dir(name), onDisk: true, columnNames: names}, "."
	if absolute, err := filepath.Abs(folder.root); err == nil && tablesFolder.MatchString(filepath.Base(absolute)) {
		around = ".."
	}
	var listErr error
	t := newImageIndex(folder, func() (images []file) {
		var listed *tree
		if listed, listErr = listFolder(ctx, folder.name(around)); listErr == nil {
			for _, f := range listed.matching(hasImageExtension) {
				images = append(images, file{path: path.Join(around, f.path)})
			}
		}
		return images
	}).readTable(ctx, folder.diskFile(filepath.Base(name)))
	if t.err != nil {
		return Contents{}, errors.Join(t.err, listErr)
	}
	return t.alone(), nil
}
