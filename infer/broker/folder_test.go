package broker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// plant writes a user's files, and returns a check that they are as they were.
func plant(t *testing.T, dir string, names ...string) (expectIntact func()) {
	t.Helper()
	for _, name := range names {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("my "+name), 0o600))
	}
	return func() {
		t.Helper()
		for _, name := range names {
			if text, err := os.ReadFile(filepath.Join(dir, name)); string(text) != "my "+name {
				t.Errorf("%s holds %q (%v)", name, text, err)
			}
		}
	}
}

func TestTheUsersFilesAreLeftAlone(t *testing.T) {
	for _, names := range [][]string{
		{"running", "lock", "meta.json", "log/topics.json", "log/groups.log", "log/draft.tmp", "log/partitions/t-0/0.dat"},
		{"running/notes", "lock/notes", "log"},
	} {
		dir := t.TempDir()
		expectIntact := plant(t, dir, names...)
		b := start(t, dir)
		check(t, b.cluster.CreateTopic("t", 1, nil))
		expectRecords(t, b)
		check(t, b.Close())
		check(t, start(t, dir).cluster.DeleteTopic("t"))
		expectIntact()
	}
}

func TestAFolderIsRefusedRatherThanLoseAFile(t *testing.T) {
	for name, used := range map[string]bool{
		"cnn-broker": false, "cnn-broker/topics.json": false, "cnn-broker/draft.tmp": true, "cnn-broker/partitions/t-0/draft.tmp": true,
	} {
		dir := t.TempDir()
		if used {
			check(t, start(t, dir).Close())
		}
		expectIntact := plant(t, dir, name)
		if _, err := Start(t.Context(), Config{Addr: "127.0.0.1:0", Dir: dir}); err == nil || !strings.Contains(err.Error(), ownFolder) {
			t.Errorf("with %s: got %v", name, err)
		}
		expectIntact()
	}
}

func TestFoldersOfTheFirstReleaseOpenWhole(t *testing.T) {
	for _, name := range []string{"closed", "killed"} {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))))
		b := start(t, dir)
		if at := b.cluster.GroupInfo("paused").Commits["t"][0].Offset; at != 1 {
			t.Errorf("%s: the group stands at %d, want 1", name, at)
		}
		client := connect(t, b, kgo.TransactionalID("same"))
		check(t, client.BeginTransaction())
		check(t, client.ProduceSync(t.Context(), kgo.StringRecord("four")).FirstErr())
		check(t, client.EndTransaction(t.Context(), kgo.TryCommit))
		check(t, b.Close())

		expectIntact := plant(t, dir, "running", "log/notes")
		b = start(t, dir)
		expectRecords(t, b, "one", "two", "three", "four")
		check(t, b.Close())
		expectIntact()
	}
}
