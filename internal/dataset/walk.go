package dataset

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/cnn/cnn/internal/limit"
)

func listFS(fsys fs.FS) (*tree, error) {
	t := new(tree)
	return t, fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || isHidden(path):
		case entry.IsDir():
			t.folders = append(t.folders, path)
		default:
			t.files = append(t.files, file{path, func() (io.ReadCloser, error) { return fsys.Open(path) }})
		}
		return err
	})
}

// folderWalk lists each real folder once, however many links lead to it.
type folderWalk struct {
	*tree
	visited map[string]bool // by real path
	links   []string        // to folders; followed last, so that a folder is known by its own name if it has one
}

func listFolder(ctx context.Context, root string) (*tree, error) {
	w := folderWalk{tree: &tree{root: root, onDisk: true}, visited: map[string]bool{}}
	realRoot, err := realPath(root)
	if err != nil {
		return nil, err
	}
	if err := w.walk(ctx, "", realRoot); err != nil {
		return nil, err
	}
	for i := 0; i < len(w.links); i++ {
		target, err := realPath(w.name(w.links[i]))
		if err != nil {
			return nil, err
		}
		if up, err := filepath.Rel(target, realRoot); err == nil && filepath.IsLocal(up) {
			continue // a loop through the root's own parents
		}
		if err := w.walk(ctx, w.links[i], target); err != nil {
			return nil, err
		}
	}
	return w.tree, nil
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func (w *folderWalk) walk(ctx context.Context, folder, resolved string) error {
	if w.visited[resolved] || ctx.Err() != nil {
		return ctx.Err()
	}
	w.visited[resolved] = true
	entries, err := os.ReadDir(resolved)
	switch {
	case err != nil && folder == "":
		return err
	case err != nil:
		w.skipped = append(w.skipped, Skip(w.name(folder), err))
	case len(w.files)+len(w.folders)+len(entries) > limit.DataEntries:
		return errTooManyEntries
	case folder != "":
		w.folders = append(w.folders, folder)
	}
	for _, entry := range entries {
		child, mode := path.Join(folder, entry.Name()), entry.Type()
		if mode&fs.ModeSymlink != 0 {
			mode = 0 // a broken link is a file that cannot be read
			if target, err := os.Stat(w.name(child)); err == nil {
				mode = target.Mode()
			}
		}
		switch {
		case isHidden(entry.Name()):
		case entry.IsDir():
			if err := w.walk(ctx, child, filepath.Join(resolved, entry.Name())); err != nil {
				return err
			}
		case mode.IsDir():
			w.links = append(w.links, child)
		case mode.IsRegular():
			w.files = append(w.files, file{child, func() (io.ReadCloser, error) { return openRegular(w.name(child)) }})
		}
	}
	return nil
}
