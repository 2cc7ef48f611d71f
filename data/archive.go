package data

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/cnn/cnn/internal/limit"
)

// archive gathers the entries of a zip or tar file. They are read in place and never unpacked
// under their own names, so no name can lead anywhere.
type archive struct {
	tree
	links   [][2]string // a path and its target
	entries int
	bytes   int64
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }

func damagedArchive(err error) error { return fmt.Errorf("the archive is cut off or damaged: %w", err) }

func cleanEntryName(name string) string {
	return strings.TrimPrefix(path.Clean("/"+strings.ReplaceAll(name, `\`, "/")), "/")
}

// admit counts an entry against the limits and notes it if it is a folder. It returns its
// path, or "" if nothing more is to be done with it.
func (a *archive) admit(name string, info fs.FileInfo) (string, error) {
	if a.entries++; a.entries > limit.DataEntries {
		return "", errTooManyEntries
	}
	if info.Size() < 0 || info.Size() > limit.ArchiveBytes-a.bytes {
		return "", fmt.Errorf("it unpacks to more than the limit of %d GiB; unpack it yourself and give the folder", limit.ArchiveBytes>>30)
	}
	a.bytes += info.Size()
	switch path := cleanEntryName(name); {
	case path == "" || isClutter(path):
	case info.IsDir():
		a.folders = append(a.folders, path)
	case info.Size() > limit.TableBytes || info.Size() > limit.ImageBytes && hasImageExtension(path):
		a.files = append(a.files, file{path, func() (io.ReadCloser, error) { return nil, errFileTooLarge }})
	default:
		return path, nil
	}
	return "", nil
}

// finish adds the links that lead to files of the archive. Its folders are all listed already.
func (a *archive) finish() *tree {
	a.sort()
	var linked []file
	for _, link := range a.links {
		linked = append(linked, file{link[0], a.lookup(link[1]).open})
	}
	a.files = append(a.files, linked...)
	return &a.tree
}

func (a *archive) addSymlink(name, target string) {
	a.links = append(a.links, [2]string{name, path.Join(path.Dir(name), target)})
}

func listZip(name string) (*tree, error) {
	r, err := zip.OpenReader(name)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, damagedArchive(cause(err))
	}
	a := &archive{tree: tree{root: name, closer: closerFunc(sync.OnceValue(r.Close))}}
	for _, entry := range r.File {
		path, err := a.admit(entry.Name, entry.FileInfo())
		const encrypted, longestLink = 1, 4096
		switch {
		case err != nil:
			return nil, errors.Join(err, r.Close())
		case entry.Flags&encrypted != 0:
			return nil, errors.Join(errors.New("the archive has a password; unpack it yourself and give the folder"), r.Close())
		case path == "":
		case entry.Mode()&fs.ModeSymlink == 0:
			a.files = append(a.files, file{path, entry.Open})
		case entry.UncompressedSize64 <= longestLink:
			target, _ := file{open: entry.Open}.read() // an unreadable link leads nowhere
			a.addSymlink(path, string(target))
		}
	}
	return a.finish(), nil
}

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
			return nil, fmt.Errorf("cannot unpack it; set TMPDIR to a folder with room: %w", err)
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
	for ctx.Err() == nil {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return damagedArchive(err)
		}
		path, err := a.admit(header.Name, header.FileInfo())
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
				_, err = io.Copy(store, r)
			}
			if fault, ok := errors.AsType[*fs.PathError](err); ok && fault.Op == "write" {
				return fmt.Errorf("cannot unpack it; set TMPDIR to a folder with room: %w", err)
			} else if err != nil {
				return damagedArchive(err)
			}
			size := header.Size
			a.files = append(a.files, file{path, func() (io.ReadCloser, error) {
				return io.NopCloser(io.NewSectionReader(store, offset, size)), nil
			}})
		}
	}
	return ctx.Err()
}
