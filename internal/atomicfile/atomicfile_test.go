package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

func folderHolds(t *testing.T, path, content string, files int) {
	t.Helper()
	got, err := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if err != nil || string(got) != content || len(entries) != files {
		t.Fatalf("the file holds %q (%v) among %v; want %q among %d files", got, err, entries, content, files)
	}
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	path, full := filepath.Join(t.TempDir(), "model.zip"), errors.New("no space left")
	if err := WriteBytes(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	err := Write(path, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		folderHolds(t, path, "old", 2)
		return full
	})
	if !errors.Is(err, full) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want the cause and the path", err)
	}
	folderHolds(t, path, "old", 1)
}

func TestPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	mode := func(path string) os.FileMode {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		return info.Mode()
	}
	plain, path := filepath.Join(t.TempDir(), "plain"), filepath.Join(t.TempDir(), "atomic")
	if err := errors.Join(os.WriteFile(plain, nil, 0o666), WriteBytes(path, nil)); err != nil || mode(path) != mode(plain) {
		t.Errorf("a new file has mode %v (%v), want %v", mode(path), err, mode(plain))
	}
	if err := errors.Join(os.Chmod(path, 0o600), WriteBytes(path, nil)); err != nil || mode(path) != 0o600 {
		t.Errorf("a replaced file has mode %v (%v), want its old one", mode(path), err)
	}
}

func TestOnlyAbandonedDraftsAreCleared(t *testing.T) {
	folder := t.TempDir()
	path, mine := filepath.Join(folder, "model.zip"), filepath.Join(folder, ".model.zip.draft-1")
	live, err := newDraft(path)
	if err != nil {
		t.Fatal(err)
	}
	defer live.discard()
	dead, long := filepath.Join(folder, draftName("model.zip.ckpt")), time.Now().Add(-48*time.Hour)
	err = errors.Join(os.WriteFile(dead, nil, 0o600), os.WriteFile(mine, []byte("mine"), 0o600), os.Chtimes(mine, long, long))
	if runtime.GOOS == "windows" {
		err = errors.Join(err, os.Chtimes(dead, long, long))
	}
	if err := errors.Join(err, WriteBytes(path, nil)); err != nil {
		t.Fatal(err)
	}
	folderHolds(t, live.Name(), "", 3)
	folderHolds(t, mine, "mine", 3)
}

func TestWritersInOneFolderLeaveEachOtherAlone(t *testing.T) {
	folder := t.TempDir()
	var writers sync.WaitGroup
	for _, name := range []string{"a", "b", "c", strings.Repeat("d", 250)} {
		writers.Go(func() {
			for range 50 {
				if err := WriteBytes(filepath.Join(folder, name), []byte(name)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	folderHolds(t, filepath.Join(folder, "a"), "a", 4)
}

func TestCheck(t *testing.T) {
	folder := t.TempDir()
	for path, want := range map[string]string{folder: "is a folder", filepath.Join(folder, "no", "model.zip"): "does not exist"} {
		if err := Check(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Check(%s) = %v, want %q", path, err, want)
		}
	}
	err := Check(filepath.Join(folder, "model.zip"))
	if left, _ := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("Check gave %v and left %v", err, left)
	}
}
