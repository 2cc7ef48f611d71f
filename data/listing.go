package data

import (
	"context"
	"errors"
	"io"
	"os"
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
		if err := l.add(ctx, path); ctx.Err() != nil {
			return nil, errors.Join(ctx.Err(), l.Close())
		} else if err != nil {
			l.addFile(path, func() ([]byte, error) { return nil, err })
		}
	}
	return l, nil
}

func (l *Listing) add(ctx context.Context, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() && isTable(path) {
		return l.addTable(readNamedTable(ctx, path))
	}
	t, err := listPath(ctx, path, info)
	if errors.Is(err, errNotASet) {
		l.addFile(path, func() ([]byte, error) { return ReadFile(path) })
		return nil
	} else if err != nil {
		return err
	}
	if t.closer != nil {
		l.archives = append(l.archives, t.closer)
	}
	t.sort()
	images := t.images()
	if len(images) == 0 && len(t.matching(idxName.MatchString)) > 0 {
		return l.addTable(t.read(ctx))
	}
	if len(images) == 0 && l.addTable(t.read(ctx)) == nil { // A CSV file here may be about something else.
		return nil
	}
	for _, image := range images {
		l.addFile(t.name(image.path), image.read)
	}
	l.addFaults(t.skipped)
	return nil
}

func (l *Listing) addFile(name string, read func() ([]byte, error)) {
	l.images = append(l.images, &Example{Name: name, Read: read})
}

func (l *Listing) addTable(table contents, err error) error {
	if err != nil {
		return err
	}
	for i := range table.entries {
		l.images = append(l.images, &table.entries[i].Example)
	}
	l.addFaults(table.skipped)
	return nil
}

func (l *Listing) addFaults(faults []Skipped) {
	for _, fault := range faults {
		l.addFile(fault.File, func() ([]byte, error) { return nil, errors.New(fault.Reason) })
	}
}

// Len is the number of images.
func (l *Listing) Len() int { return len(l.images) }

// Name is image i's path, or its place in a file of many.
func (l *Listing) Name(i int) string { return l.images[i].Name }

// Read gives image i as a file: a PNG if it never was one. Several goroutines may call it at once.
func (l *Listing) Read(i int) ([]byte, error) {
	file, err := l.images[i].file()
	return file, cause(err)
}

// Tensor is [Preprocess.FromBytes] for image i, but takes a table's row as it is. Several goroutines may call it at once.
func (l *Listing) Tensor(dst []float32, i int, p Preprocess) error {
	return cause(p.fromExample(dst, l.images[i]))
}

// Close releases any archives.
func (l *Listing) Close() (err error) {
	for _, archive := range l.archives {
		err = errors.Join(err, archive.Close())
	}
	return err
}
