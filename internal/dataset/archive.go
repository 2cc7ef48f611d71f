package dataset

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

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

// check counts an entry against the limits and notes it if it is a folder. It returns its
// path, or "" if nothing more is to be done with it.
func (a *archive) check(name string, info fs.FileInfo) (string, error) {
	if a.entries++; a.entries > limit.DataEntries {
		return "", errTooManyEntries
	}
	if info.Size() < 0 || info.Size() > limit.ArchiveBytes-a.bytes {
		return "", fmt.Errorf("it unpacks to more than the limit of %d GiB; unpack it yourself and give the folder", limit.ArchiveBytes>>30)
	}
	a.bytes += info.Size()
	switch path := cleanEntryName(name); {
	case path == "" || isHidden(path):
	case info.IsDir():
		a.folders = append(a.folders, path)
	case info.Size() > limit.TableBytes || info.Size() > limit.ImageBytes && hasImageExtension(path):
		a.files = append(a.files, file{path, func() (io.ReadCloser, error) { return nil, limit.ErrImageBytes }})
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
