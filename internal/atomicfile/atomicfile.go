// Package atomicfile writes files so that a reader, or a crash, finds the old content or the new
// and never a part of it.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natefinch/atomic"
)

// abandonedAfter is how long a draft must have lain untouched before its writer is taken for dead.
const abandonedAfter = time.Hour

// Write replaces the file at path with what fill writes, and leaves it as it was on any error.
// A new file gets the usual permissions; a replaced one keeps its own.
func Write(path string, fill func(io.Writer) error) error {
	draft, err := newDraft(path)
	if err != nil {
		return err
	}
	defer discard(draft)
	removeAbandonedDrafts(path)

	buffered := bufio.NewWriterSize(draft, 1<<16)
	if err := fill(buffered); err != nil {
		return describe(path, err)
	}
	if old, err := os.Stat(path); err == nil {
		_ = draft.Chmod(old.Mode().Perm()) // Not every file system has permissions.
	}
	if err := buffered.Flush(); err != nil {
		return describe(path, err)
	}
	if err := errors.Join(draft.Sync(), draft.Close()); err != nil {
		return describe(path, err)
	}
	if err := atomic.ReplaceFile(draft.Name(), path); err != nil {
		return describe(path, err)
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // Makes the new name survive a power cut, where the system can.
		_ = folder.Close()
	}
	return nil
}

// WriteBytes is Write for content that is at hand.
func WriteBytes(path string, content []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Check reports why Write could not write to path, and changes nothing.
func Check(path string) error {
	draft, err := newDraft(path)
	if err == nil {
		discard(draft)
	}
	return err
}

// newDraft creates a hidden file beside path. Unlike os.CreateTemp it leaves permissions to the
// umask, so that a server under another account can read the result.
func newDraft(path string) (*os.File, error) {
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %s: it is a folder or a device; give a file's name", path)
	}
	name := filepath.Join(filepath.Dir(path), draftPrefix(path)+rand.Text()[:8])
	draft, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot write %s: the folder %s does not exist", path, filepath.Dir(path))
	}
	if err != nil {
		return nil, describe(path, err)
	}
	return draft, nil
}

func draftPrefix(path string) string { return "." + filepath.Base(path) + ".draft-" }

func discard(draft *os.File) {
	_ = draft.Close()
	_ = os.Remove(draft.Name())
}

// removeAbandonedDrafts clears away what killed writers of path have left.
func removeAbandonedDrafts(path string) {
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), draftPrefix(path)) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
}

// describe names the file that the user asked for in place of its draft.
func describe(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok && strings.Contains(cause.Path, draftPrefix(path)) {
		err = cause.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
