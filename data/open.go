package data

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Open lists a data set, and decodes none of its image files. The path is one of:
//
//   - a folder with a folder of images for each class;
//   - a folder that holds train beside val or test, each with such class folders;
//   - a folder of IDX files, as MNIST has, or one of those files;
//   - a CSV file of path,label or of label,pixel0,pixel1,... or a folder with such files;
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
	if !info.IsDir() && (isCSV(path) || hasSuffix(path, ".txt")) {
		folder := &tree{root: filepath.Dir(path), onDisk: true}
		return folder.csvSet(ctx, []file{folder.diskFile(info.Name())})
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

// set reads the tree as class folders or, failing that, as the IDX or CSV files in it.
func (t *tree) set(ctx context.Context) (*Set, error) {
	t.sort()
	images := t.images()
	set := t.folderSet(images)
	if len(set.classes) >= 2 {
		return set, nil
	}
	if files := t.matching(idxName.MatchString); len(files) > 0 {
		return t.idxSet(ctx, files)
	}
	if files := t.matching(isCSV); len(files) > 0 {
		// Beside a class folder, a CSV file may well be about something else.
		if listed, err := t.csvSet(ctx, files); err == nil || set.Len() == 0 {
			return listed, err
		}
	}
	switch {
	case set.Len() > 0:
		return set, nil
	case len(images) > 0:
		return nil, fmt.Errorf("found %s but no class folders; put each class's images in a folder named after it",
			plural(len(images), "image"))
	case len(t.skipped) > 0:
		return nil, fmt.Errorf("no images found; %s: %s", t.skipped[0].File, t.skipped[0].Reason)
	default:
		return nil, errors.New("no images found; expected a folder of images for each class, IDX files or a CSV file")
	}
}

// newSet makes a set that reads from the tree.
func (t *tree) newSet(examples []Example, skipped []Skipped) *Set {
	set := newSet(examples)
	set.skipped, set.closer = append(skipped, t.skipped...), t.closer
	return set
}

func hasSuffix(name string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if len(name) >= len(suffix) && strings.EqualFold(name[len(name)-len(suffix):], suffix) {
			return true
		}
	}
	return false
}
