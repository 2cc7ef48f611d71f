package data

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/cnn/cnn/internal/dataset"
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
	set, err := fromContents(dataset.Open(ctx, path))
	return set, dataset.Named(path, err)
}

// OpenFS is Open for the root of a file system, such as an embedded one.
func OpenFS(fsys fs.FS) (*Set, error) { return fromContents(dataset.OpenFS(fsys)) }

// ReadFile reads an image file, and refuses one that is over the size limit.
func ReadFile(path string) ([]byte, error) { return dataset.ReadFile(path) }

// fromContents gives each image its one class.
func fromContents(found dataset.Contents, err error) (*Set, error) {
	if err != nil {
		return nil, publicError(err)
	}
	examples := make([]Example, len(found.Entries))
	for i, e := range found.Entries {
		if len(e.Labels) > 1 {
			several := slices.DeleteFunc(slices.Clone(found.Entries), func(e dataset.Entry) bool { return len(e.Labels) == 1 })
			err := fmt.Errorf("%s gives %s the labels %s. Several labels to an image (multi-label data) are not supported, "+
				"and %d of the %d images have several; keep one label for each",
				e.Row, e.Path, quoteSome(e.Labels), len(several), len(found.Entries))
			return nil, errors.Join(err, found.Close())
		}
		examples[i] = exampleOf(e)
		examples[i].Class = e.Labels[0]
	}
	set := newSet(examples)
	set.skipped, set.emptyClasses, set.closer = skippedOf(found.Skipped), found.EmptyClasses, found.Archive
	set.notes = found.Notes
	return set, nil
}

// exampleOf leaves the class unset.
func exampleOf(e dataset.Entry) Example {
	return Example{
		Name: e.Name, Part: Part(e.Part), Group: e.Group, Image: e.Image, Read: e.Read,
		path: e.Path, subfolder: e.Subfolder, tableRow: e.Image != nil, source: e.Source, open: e.Open,
	}
}
