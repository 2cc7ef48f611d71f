package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// draft is the hidden file that is written first, and then takes the real one's name.
type draft struct {
	*os.File
	release func() // ends the writer's claim, which outlasts Close
}

var isDraft = regexp.MustCompile(`^\.(?s:.*)\.cnn-draft-[A-Z2-7]{8}$`)

// draftName keeps only the start of a long name, so that any name that fits has a draft that fits.
func draftName(name string) string { return fmt.Sprintf(".%.40s.cnn-draft-%.8s", name, rand.Text()) }

// newDraft creates a draft beside path. Unlike os.CreateTemp it leaves permissions to the umask, so
// that a server under another account can read the result.
func newDraft(path string) (draft, error) {
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() {
		return draft{}, fmt.Errorf("cannot write %s: it is a folder or a device; give a file's name", path)
	}
	folder := filepath.Dir(path)
	for {
		file, err := os.OpenFile(filepath.Join(folder, draftName(filepath.Base(path))), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrNotExist) {
			return draft{}, fmt.Errorf("cannot write %s: the folder %s does not exist", path, folder)
		}
		if err != nil {
			return draft{}, describe(path, err)
		}
		d := draft{file, claim(file)}
		if _, err := os.Lstat(file.Name()); !errors.Is(err, fs.ErrNotExist) {
			return d, nil
		}
		d.discard() // Another writer cleared it away in the moment before the claim.
	}
}

func (d draft) discard() {
	_ = d.Close()
	_ = os.Remove(d.Name())
	d.release()
}

// removeAbandonedDrafts clears away what killed writers have left in a folder.
func removeAbandonedDrafts(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Type().IsRegular() && isDraft.MatchString(entry.Name()) {
			removeIfAbandoned(filepath.Join(folder, entry.Name()))
		}
	}
}
