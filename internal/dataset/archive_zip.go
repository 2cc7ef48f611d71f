package dataset

import (
	"archive/zip"
	"errors"
	"io/fs"
	"sync"
)

func listZip(name string) (*tree, error) {
	r, err := zip.OpenReader(name)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, damagedArchive(Cause(err))
	}
	a := &archive{tree: tree{root: name, closer: closerFunc(sync.OnceValue(r.Close))}}
	for _, entry := range r.File {
		path, err := a.check(entry.Name, entry.FileInfo())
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
