package learn

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/setting"
)

// checkOurs refuses a folder in which the learner would take someone else's files for its own. A
// learner makes its log first, so whatever is there without a log is not a learner's. Files under
// other names are left alone.
func checkOurs(dir string) error {
	if log, err := os.Stat(filepath.Join(dir, logFile)); err == nil && log.Size() > 0 {
		return nil // openDatabase refuses another program's database.
	}
	for _, name := range []string{imagesFolder, draftsFolder, infer.ModelsFolder, infer.PointerFile, featuresFile} {
		path := filepath.Join(dir, name)
		if files, err := os.ReadDir(path); len(files) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return setting.Errorf("%s is in the way: a learner needs that name, and there is no %s beside it to show that one made it; "+
				"give a new folder as %s, and any images that you have as %s", path, logFile, setting.Name("dir"), setting.Name("data"))
		}
	}
	return nil
}
