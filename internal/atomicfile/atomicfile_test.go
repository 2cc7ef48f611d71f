package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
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
	path := filepath.Join(t.TempDir(), "model.zip")
	dead, live := filepath.Join(filepath.Dir(path), draftPrefix(path)+"A"), filepath.Join(filepath.Dir(path), draftPrefix(path)+"B")
	long := time.Now().Add(-2 * abandonedAfter)
	err := errors.Join(os.WriteFile(dead, nil, 0o600), os.Chtimes(dead, long, long), os.WriteFile(live, []byte("busy"), 0o600), WriteBytes(path, nil))
	if err != nil {
		t.Fatal(err)
	}
	folderHolds(t, live, "busy", 2)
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
