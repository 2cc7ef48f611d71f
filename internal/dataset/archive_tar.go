package dataset

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// listTar reads a plain tar file in place. A compressed one is first copied, unpacked, to one
// temporary file, which needs no name where the system allows that.
func listTar(ctx context.Context, name string) (*tree, error) {
	source, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	var stream io.Reader
	store, release := source, source.Close
	if !hasSuffix(name, ".tar") {
		defer func() { _ = source.Close() }()
		if stream, err = gzip.NewReader(bufio.NewReader(source)); err != nil {
			return nil, damagedArchive(err)
		}
		if store, err = os.CreateTemp("", "cnn-archive-*"); err != nil {
			return nil, cannotUnpack(err)
		}
		release = store.Close
		if os.Remove(store.Name()) != nil {
			release = func() error { return errors.Join(store.Close(), os.Remove(store.Name())) }
		}
	}
	a := &archive{tree: tree{root: name, closer: closerFunc(sync.OnceValue(release))}}
	if stream == nil {
		err = a.listInPlace(ctx, store)
	} else {
		err = a.unpack(ctx, tar.NewReader(stream), store)
	}
	if err != nil {
		return nil, errors.Join(err, release())
	}
	return a.finish(), nil
}

func (a *archive) listInPlace(ctx context.Context, store *os.File) error {
	size, err := store.Seek(0, io.SeekEnd)
	if err != nil {
		return damagedArchive(err)
	}
	lister := &tarLister{source: newBufferedSeeker(store, size)}
	return a.readTar(ctx, lister.Next, store, func() (int64, error) { return lister.source.Seek(0, io.SeekCurrent) })
}

// unpack copies the content of r's files to store.
func (a *archive) unpack(ctx context.Context, r *tar.Reader, store *os.File) error {
	buffer, end := make([]byte, 1<<16), int64(0)
	return a.readTar(ctx, r.Next, store, func() (int64, error) {
		size, err := io.CopyBuffer(struct{ io.Writer }{store}, r, buffer) // A file's ReadFrom would make a buffer each time.
		end += size
		return end - size, err
	})
}

// readTar lists the entries that next gives. place says where in store the latest one's content lies.
func (a *archive) readTar(ctx context.Context, next func() (*tar.Header, error), store *os.File, place func() (int64, error)) error {
	for ctx.Err() == nil {
		header, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return damagedArchive(err)
		}
		path, err := a.check(header.Name, header.FileInfo())
		switch {
		case err != nil:
			return err
		case path == "":
		case header.Typeflag == tar.TypeSymlink:
			a.addSymlink(path, header.Linkname)
		case header.Typeflag == tar.TypeLink:
			a.links = append(a.links, [2]string{path, cleanEntryName(header.Linkname)})
		case header.Typeflag == tar.TypeReg:
			offset, err := place()
			if fault, ok := errors.AsType[*fs.PathError](err); ok && fault.Op == "write" {
				return cannotUnpack(err)
			} else if err != nil {
				return damagedArchive(err)
			}
			size := header.Size
			a.files = append(a.files, file{path, func() (io.ReadCloser, error) {
				return section{io.NewSectionReader(store, offset, size)}, nil
			}})
		}
	}
	return ctx.Err()
}

func cannotUnpack(err error) error {
	return fmt.Errorf("cannot unpack it; set TMPDIR to a folder with room: %w", err)
}

// section is an entry's content. Unlike io.NopCloser it keeps the Size method.
type section struct{ *io.SectionReader }

func (section) Close() error { return nil }
