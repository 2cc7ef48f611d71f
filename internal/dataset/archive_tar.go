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
	var stream io.Reader = source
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
	if err := a.readTar(ctx, tar.NewReader(stream), store, store != source); err != nil {
		return nil, errors.Join(err, release())
	}
	return a.finish(), nil
}

// readTar lists r's entries. Their content lies in store, or is copied there.
func (a *archive) readTar(ctx context.Context, r *tar.Reader, store *os.File, copying bool) error {
	buffer := make([]byte, 1<<16)
	for ctx.Err() == nil {
		header, err := r.Next()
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
			offset, err := store.Seek(0, io.SeekCurrent)
			if err == nil && copying {
				_, err = io.CopyBuffer(struct{ io.Writer }{store}, r, buffer) // A file's ReadFrom would make a buffer each time.
			}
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
