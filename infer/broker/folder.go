package broker

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/cnn/cnn/internal/kafka"
)

const (
	// ownFolder holds all that the broker writes, apart from whatever else is in Config.Dir.
	ownFolder = "cnn-broker"
	// lockFile is the first file made in ownFolder, and so also marks it as the broker's.
	lockFile = "cnn-broker.lock"
	// statusFile is empty while a broker runs, and stays so if it is killed.
	statusFile = "cnn-broker.status"

	metaFile = "meta.json"
)

// stateFiles are the files that kfake writes as NAME.tmp and then renames.
var stateFiles = []string{
	metaFile, "session_state.json", "topics.json", "acls.json", "sasl.json", "broker_configs.json", "quotas.json",
	"seq_windows.json", "groups.log", "pids.log", "snapshot.json",
}

// folder is kfake's data directory, locked.
type folder struct {
	path    string
	lock    *flock.Flock
	crashed bool // its last broker ended without closing it
}

// openFolder finds or makes the broker's own folder in dir.
func openFolder(dir string) (folder, error) {
	path := filepath.Join(dir, ownFolder)
	lock, crashed := filepath.Join(path, lockFile), false
	if earlier := filepath.Join(dir, "log"); !exists(lock) && holdsOurTopics(earlier) {
		// The first release's layout is used in place. Its "running" may be the user's file, so it stays.
		path, lock, crashed = earlier, filepath.Join(dir, "lock"), exists(filepath.Join(dir, "running"))
	} else if entries, _ := os.ReadDir(path); len(entries) > 0 && !exists(lock) {
		return folder{}, fmt.Errorf("%s holds files that no broker made; move it, or name another folder", path)
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return folder{}, err
	}
	f := folder{path, flock.New(lock), crashed}
	if locked, err := f.lock.TryLock(); !locked {
		return folder{}, fmt.Errorf("%s: %w", dir, cmp.Or(err, ErrInUse))
	}
	if name := f.foreignTemporaryFile(); name != "" {
		_ = f.lock.Close()
		return folder{}, fmt.Errorf("%s is not the broker's, and would be deleted as an unfinished write; move it out of %s", name, path)
	}
	if status, err := os.ReadFile(filepath.Join(path, statusFile)); err == nil {
		f.crashed = len(status) == 0
	}
	return f, nil
}

func (f folder) setStatus(status string) error {
	return os.WriteFile(filepath.Join(f.path, statusFile), []byte(status), 0o600)
}

func holdsOurTopics(path string) bool {
	var meta struct {
		ClusterID string `json:"cluster_id"`
	}
	text, _ := os.ReadFile(filepath.Join(path, metaFile))
	return json.Unmarshal(text, &meta) == nil && meta.ClusterID == kafka.EmbeddedID
}

// foreignTemporaryFile finds a file that kfake did not write but would delete when it opens.
func (f folder) foreignTemporaryFile() string {
	for _, pattern := range []string{"*.tmp", "partitions/*/*.tmp"} {
		names, _ := fs.Glob(os.DirFS(f.path), pattern)
		for _, name := range names {
			if !slices.Contains(stateFiles, strings.TrimSuffix(filepath.Base(name), ".tmp")) {
				return filepath.Join(f.path, name)
			}
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
