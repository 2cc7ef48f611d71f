package data

import (
	"context"
	"io/fs"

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
//
// A table that gives some image several labels makes a set that is [Set.MultiLabel].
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

// fromContents gives each image its classes.
func fromContents(found dataset.Contents, err error) (*Set, error) {
	if err != nil {
		return nil, publicError(err)
	}
	examples := make([]Example, len(found.Entries))
	for i, e := range found.Entries {
		if examples[i] = exampleOf(e); len(e.Labels) == 1 {
			examples[i].Class = e.Labels[0]
		} else {
			examples[i].Classes = append([]string{}, e.Labels...)
		}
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
