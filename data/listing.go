package data

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/cnn/cnn/internal/dataset"
)

// Listing is a list of images to classify. Unlike a [Set], it needs no classes.
type Listing struct {
	images   []*Example
	archives []io.Closer
}

// List finds the images in files, folders, archives, IDX files and CSV files, in order. A path, a
// sub-folder or a row that cannot be read is listed too, so that reading it tells why and the rest
// go on. The only error is the context's.
func List(ctx context.Context, paths ...string) (*Listing, error) {
	l := new(Listing)
	for _, path := range paths {
		found, err := dataset.List(ctx, path)
		if found.Archive != nil {
			l.archives = append(l.archives, found.Archive)
		}
		if ctx.Err() != nil {
			return nil, errors.Join(ctx.Err(), l.Close())
		} else if err != nil {
			l.addUnreadable(path, publicError(err))
			continue
		}
		l.images = slices.Grow(l.images, len(found.Entries))
		for _, e := range found.Entries {
			l.images = append(l.images, new(exampleOf(e)))
		}
		for _, skipped := range found.Skipped {
			l.addUnreadable(skipped.File, errors.New(skipped.Reason))
		}
	}
	return l, nil
}

func (l *Listing) addUnreadable(name string, err error) {
	l.images = append(l.images, &Example{Name: name, Read: func() ([]byte, error) { return nil, err }})
}

// Len is the number of images.
func (l *Listing) Len() int { return len(l.images) }

// Name is image i's path, or its place in a file of many.
func (l *Listing) Name(i int) string { return l.images[i].Name }

// Read gives image i as a file: a PNG if it never was one. Several goroutines may call it at once.
func (l *Listing) Read(i int) ([]byte, error) {
	file, err := l.images[i].file()
	return file, dataset.Cause(err)
}

// Tensor is [Preprocess.FromBytes] for image i, but takes a table's row as it is. Several goroutines may call it at once.
func (l *Listing) Tensor(dst []float32, i int, p Preprocess) error {
	return dataset.Cause(p.fromExample(dst, l.images[i]))
}

// Close releases any archives.
func (l *Listing) Close() (err error) {
	for _, archive := range l.archives {
		err = errors.Join(err, archive.Close())
	}
	return err
}
