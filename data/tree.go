package data

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/cnn/cnn/internal/limit"
)

// tree lists a folder or an archive, less its clutter, so that all layouts are read the same from both.
type tree struct {
	root    string // what users call it
	onDisk  bool
	files   []file
	folders []string // may lack those that files imply
	skipped []Skipped
	closer  io.Closer
}

// file is a tree's entry. Its path is below the root, with slashes.
type file struct {
	path string
	open func() (io.ReadCloser, error)
}

var (
	errFileTooLarge   = fmt.Errorf("the file is over the limit of %d MiB for an image", limit.ImageBytes>>20)
	errTooManyEntries = fmt.Errorf("it has more than the limit of %d entries", limit.DataEntries)
)

// ReadFile reads an image file, and refuses one that is over the size limit.
func ReadFile(path string) ([]byte, error) {
	return file{open: func() (io.ReadCloser, error) { return os.Open(path) }}.read()
}

func (f file) read() ([]byte, error) {
	r, err := f.open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	size := sizeOf(r)
	if size > limit.ImageBytes {
		return nil, errFileTooLarge
	}
	var content bytes.Buffer
	content.Grow(int(size) + bytes.MinRead)
	size, err = content.ReadFrom(io.LimitReader(r, limit.ImageBytes+1))
	if size > limit.ImageBytes {
		return nil, errFileTooLarge
	}
	return content.Bytes(), err
}

// sizeOf is the size of an open file, or 0 if it does not tell.
func sizeOf(r io.Reader) int64 {
	if sized, ok := r.(fs.File); ok {
		if info, err := sized.Stat(); err == nil {
			return max(info.Size(), 0)
		}
	}
	return 0
}

func hasImageExtension(name string) bool {
	return hasSuffix(name, ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff",
		".pbm", ".pgm", ".ppm", ".pnm", ".heic", ".heif", ".avif")
}

// isImage goes by the name where that promises an image, so that a broken one is reported, and
// otherwise by the header, so that other files pass in silence.
func (f file) isImage() bool {
	if hasImageExtension(f.path) {
		return true
	}
	r, err := f.open()
	if err != nil {
		return false
	}
	defer func() { _ = r.Close() }()
	const headerBytes = 4 << 20
	header, _ := io.ReadAll(io.LimitReader(r, 16))
	if _, _, err := image.DecodeConfig(peekable(header)); errors.Is(err, image.ErrFormat) {
		return false
	}
	_, _, err = image.DecodeConfig(io.MultiReader(bytes.NewReader(header), io.LimitReader(r, headerBytes)))
	return err == nil || errors.Is(err, errUnsupported)
}

// isClutter reports whether a path lies in what systems and tools leave in folders.
func isClutter(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if strings.HasPrefix(name, ".") ||
			slices.Contains([]string{"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}, name) {
			return true
		}
	}
	return false
}

// name is what users call the entry at path.
func (t *tree) name(path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(t.root, path)
}

func (t *tree) diskFile(path string) file {
	return file{path, func() (io.ReadCloser, error) { return os.Open(t.name(path)) }}
}

// lookup finds a file by its path in a sorted tree, with its accents composed or decomposed, as a
// Mac stores them. One that is missing fails to open.
func (t *tree) lookup(path string) file {
	for _, spelling := range []string{norm.NFC.String(path), norm.NFD.String(path)} {
		if spelling != path && !t.has(path) && t.has(spelling) {
			path = spelling
		}
	}
	if t.onDisk {
		return t.diskFile(path)
	}
	if i, found := slices.BinarySearchFunc(t.files, file{path: path}, compareFiles); found {
		return t.files[i]
	}
	return file{path, func() (io.ReadCloser, error) { return nil, fs.ErrNotExist }}
}

func (t *tree) has(path string) bool {
	if t.onDisk {
		_, err := os.Lstat(t.name(path))
		return err == nil
	}
	_, found := slices.BinarySearchFunc(t.files, file{path: path}, compareFiles)
	return found
}

func compareFiles(a, b file) int { return strings.Compare(a.path, b.path) }

// sort orders the files by path. Of those that an archive holds twice, the last is kept, as on unpacking.
func (t *tree) sort() {
	slices.Reverse(t.files)
	slices.SortStableFunc(t.files, compareFiles)
	t.files = slices.CompactFunc(t.files, func(a, b file) bool { return a.path == b.path })
}

func (t *tree) images() []file {
	return slices.DeleteFunc(slices.Clone(t.files), func(f file) bool { return !f.isImage() })
}

// matching lists the files whose base name passes a test.
func (t *tree) matching(test func(name string) bool) []file {
	return slices.DeleteFunc(slices.Clone(t.files), func(f file) bool { return !test(path.Base(f.path)) })
}

func listFS(fsys fs.FS) (*tree, error) {
	t := new(tree)
	return t, fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || isClutter(path):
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
		w.skipped = append(w.skipped, skip(w.name(folder), err))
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
		case isClutter(entry.Name()):
		case entry.IsDir():
			if err := w.walk(ctx, child, filepath.Join(resolved, entry.Name())); err != nil {
				return err
			}
		case mode.IsDir():
			w.links = append(w.links, child)
		case mode.IsRegular():
			w.files = append(w.files, w.diskFile(child))
		}
	}
	return nil
}
