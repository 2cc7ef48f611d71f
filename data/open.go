package data

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// Open lists a data set, and decodes none of its image files. The path is one of:
//
//   - a folder with a folder of images for each class;
//   - a folder that holds train beside val or test, each with such class folders;
//   - numbered folds or shards of class folders;
//   - a folder of IDX files, as MNIST has, or one of those files;
//   - a table of path,label or of label,pixel0,pixel1,... or a folder with such tables;
//   - a .zip, .tar or .tar.gz archive of any of these, which stays open until [Set.Close].
func Open(path string) (*Set, error) { return OpenContext(context.Background(), path) }

// OpenContext is Open with a context, for large folders and archives.
func OpenContext(ctx context.Context, path string) (*Set, error) {
	set, err := openPath(ctx, path)
	return set, named(path, err)
}

// OpenFS is Open for the root of a file system, such as an embedded one.
func OpenFS(fsys fs.FS) (*Set, error) {
	t, err := listFS(fsys)
	if err != nil {
		return nil, err
	}
	return t.set(context.Background())
}

func openPath(ctx context.Context, path string) (*Set, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() && isTable(path) {
		table, err := readNamedTable(ctx, path)
		if err != nil {
			return nil, err
		}
		return table.set()
	}
	t, err := listPath(ctx, path, info)
	if err != nil {
		return nil, err
	}
	set, err := t.set(ctx)
	if err != nil && t.closer != nil {
		err = errors.Join(err, t.closer.Close())
	}
	return set, err
}

var errNotASet = errors.New("not a data set; give a folder with a folder of images for each class, " +
	"a .zip, .tar or .tar.gz of one, a folder of IDX files, or a .csv file")

// listPath lists a folder, an archive, or an IDX file with its twin.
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

// set makes a set that reads from the tree.
func (t *tree) set(ctx context.Context) (*Set, error) {
	found, err := t.read(ctx)
	if err != nil {
		return nil, err
	}
	set, err := found.set()
	if err == nil {
		set.closer = t.closer
	}
	return set, err
}

// read takes the labels from IDX files, tables or class folders.
func (t *tree) read(ctx context.Context) (found contents, err error) {
	t.sort()
	images := t.images()
	folders := t.readFolders(images)
	if files := t.matching(idxName.MatchString); len(files) > 0 && len(labelsOf(folders.entries)) < 2 {
		found, err = t.readIDXPairs(ctx, files)
	} else {
		found, err = folders.withTables(ctx, images)
	}
	found.skipped = append(found.skipped, t.skipped...)
	switch {
	case err != nil || len(found.entries) > 0:
	case len(images) > 0:
		err = fmt.Errorf("found %s but no class folders; put each class's images in a folder named after it, or list them in a CSV file of path,label",
			plural(len(images), "image"))
	case len(t.skipped) > 0:
		err = fmt.Errorf("no images found; %s: %s", t.skipped[0].File, t.skipped[0].Reason)
	default:
		err = errors.New("no images found; expected a folder of images for each class, IDX files or a CSV file")
	}
	return found, err
}

func hasSuffix(name string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if len(name) >= len(suffix) && strings.EqualFold(name[len(name)-len(suffix):], suffix) {
			return true
		}
	}
	return false
}
