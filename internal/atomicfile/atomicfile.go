// Package atomicfile writes files so that a reader, or a crash, finds the old content or the new
// and never a part of it.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// Write replaces the file at path with what fill writes, and leaves it as it was on any error.
// A new file gets the usual permissions; a replaced one keeps its own.
func Write(path string, fill func(io.Writer) error) error {
	draft, err := newDraft(path)
	if err != nil {
		return err
	}
	defer draft.discard()
	removeAbandonedDrafts(filepath.Dir(path))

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
		draft.discard()
	}
	return err
}

// describe names the file that the user asked for in place of its draft.
func describe(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok && isDraft.MatchString(filepath.Base(cause.Path)) {
		err = cause.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
