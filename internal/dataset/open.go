package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/cnn/cnn/internal/quote"
)

// Open lists the labelled images at a path, and decodes none of them. The caller closes the result.
func Open(ctx context.Context, path string) (Contents, error) {
	return OpenNamed(ctx, path, ColumnNames{})
}

// OpenNamed is Open for tables with headings of their own.
func OpenNamed(ctx context.Context, path string, names ColumnNames) (Contents, error) {
	return readPath(ctx, path, names, (*tree).read)
}

// OpenFS is Open for the root of a file system.
func OpenFS(fsys fs.FS) (Contents, error) {
	t, err := listFS(fsys)
	if err != nil {
		return Contents{}, err
	}
	return t.read(context.Background())
}

// List is Open for images that need no labels, so it takes a lone file too.
func List(ctx context.Context, path string) (Contents, error) {
	found, err := readPath(ctx, path, ColumnNames{}, (*tree).readUnlabelled)
	if errors.Is(err, errNotASet) {
		return Contents{Entries: []Entry{{Name: path, Read: func() ([]byte, error) { return ReadFile(path) }}}}, nil
	}
	return found, err
}

// readPath reads a table, or else lists the path and calls read.
func readPath(ctx context.Context, path string, names ColumnNames, read func(*tree, context.Context) (Contents, error)) (Contents, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Contents{}, err
	}
	if !info.IsDir() && isTable(path) {
		return readNamedTable(ctx, path, names)
	}
	t, err := listPath(ctx, path, info)
	if err != nil {
		return Contents{}, err
	}
	t.columnNames = names
	found, err := read(t, ctx)
	if found.Archive = t.closer; err != nil && t.closer != nil {
		return Contents{}, errors.Join(err, t.closer.Close())
	}
	return found, err
}

var errNotASet = errors.New("not a data set; give a folder with a folder of images for each class, " +
	"a .zip, .tar or .tar.gz of one, a folder of IDX files, or a .csv file")

var errNoClassFolders = errors.New("no class folders; put each class's images in a folder named after it, or list them in a CSV file of path,label")

// LacksLabels reports whether [Open] failed because it found no labels, and not for a fault in them.
func LacksLabels(err error) bool {
	return errors.Is(err, errNoClassFolders) || errors.Is(err, errNoColumns)
}

// listPath lists a folder, an archive, or an IDX file with its partner.
func listPath(ctx context.Context, path string, info fs.FileInfo) (*tree, error) {
	switch name := strings.ToLower(info.Name()); {
	case info.IsDir():
		return listFolder(ctx, path)
	case hasSuffix(name, ".zip"):
		return listZip(path)
	case hasSuffix(name, ".tar", ".tar.gz", ".tgz"):
		return listTar(ctx, path)
	case idxName.MatchString(name):
		return listIDXPair(path)
	}
	return nil, errNotASet
}

// read takes the labels from IDX files, tables or class folders.
func (t *tree) read(ctx context.Context) (found Contents, err error) {
	t.sort()
	images := t.images()
	folders := t.readFolders(images)
	if files := t.matching(idxName.MatchString); len(files) > 0 && len(labelsOf(folders.entries)) < 2 {
		found, err = t.readIDXPairs(ctx, files)
	} else {
		found, err = folders.withTables(ctx, images)
	}
	found.Skipped = append(found.Skipped, t.skipped...)
	switch {
	case err != nil || len(found.Entries) > 0:
	case len(images) > 0:
		err = fmt.Errorf("found %s but %w", quote.Count(len(images), "image"), errNoClassFolders)
	case len(t.skipped) > 0:
		err = fmt.Errorf("no images found; %s: %s", t.skipped[0].File, t.skipped[0].Reason)
	default:
		err = errors.New("no images found; expected a folder of images for each class, IDX files or a CSV file")
	}
	return found, err
}

// readUnlabelled lists all image files, or if there are none, the rows of IDX files or tables.
func (t *tree) readUnlabelled(ctx context.Context) (Contents, error) {
	t.sort()
	images := t.images()
	if len(images) == 0 {
		// A CSV file that cannot be read may be about something else.
		if found, err := t.read(ctx); err == nil || len(t.matching(idxName.MatchString)) > 0 {
			return found, err
		}
	}
	found := Contents{Skipped: t.skipped, Entries: make([]Entry, 0, len(images))}
	for _, image := range images {
		found.Entries = append(found.Entries, Entry{Name: t.name(image.path), Read: image.read, Open: image.open})
	}
	return found, nil
}

func hasSuffix(name string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if len(name) >= len(suffix) && strings.EqualFold(name[len(name)-len(suffix):], suffix) {
			return true
		}
	}
	return false
}
