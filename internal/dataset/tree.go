package dataset

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// tree lists a folder or an archive, less its hidden and system files, so that all layouts are read the same from both.
type tree struct {
	root    string // what users call it
	onDisk  bool
	files   []file
	folders []string // may lack those that files imply
	skipped []Skipped
	closer  io.Closer

	columnNames ColumnNames // for its tables
}

var systemFolders = []string{"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}

// isHidden reports whether a path lies in what systems and tools leave in folders.
func isHidden(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if strings.HasPrefix(name, ".") || slices.Contains(systemFolders, name) {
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
	path = t.spelling(path)
	if t.onDisk {
		return t.diskFile(path)
	}
	if i, found := slices.BinarySearchFunc(t.files, file{path: path}, compareFiles); found {
		return t.files[i]
	}
	return file{path, func() (io.ReadCloser, error) { return nil, fs.ErrNotExist }}
}

// spelling gives a path with its accents as the tree has them.
func (t *tree) spelling(path string) string {
	for _, spelling := range []string{norm.NFC.String(path), norm.NFD.String(path)} {
		if spelling != path && !t.has(path) && t.has(spelling) {
			return spelling
		}
	}
	return path
}

// has reports whether there is a file at path.
func (t *tree) has(path string) bool {
	if t.onDisk {
		info, err := os.Lstat(t.name(path))
		return err == nil && !info.IsDir()
	}
	_, found := slices.BinarySearchFunc(t.files, file{path: path}, compareFiles)
	return found
}

func compareFiles(a, b file) int { return strings.Compare(a.path, b.path) }

// sort orders the files by path. Of those that an archive holds twice, the last is kept, as on unpacking.
func (t *tree) sort() {
	order := make([]int, len(t.files)) // A stable sort of the files themselves takes several times as long.
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(compareFiles(t.files[i], t.files[j]), j-i) })
	unsorted := slices.Clone(t.files)
	for i, from := range order {
		t.files[i] = unsorted[from]
	}
	t.files = slices.CompactFunc(t.files, func(a, b file) bool { return a.path == b.path })
}

func (t *tree) images() []file {
	return slices.DeleteFunc(slices.Clone(t.files), func(f file) bool { return !f.isImage() })
}

// matching lists the files whose base name passes a test.
func (t *tree) matching(test func(name string) bool) []file {
	return slices.DeleteFunc(slices.Clone(t.files), func(f file) bool { return !test(path.Base(f.path)) })
}
