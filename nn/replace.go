package nn

import (
	"archive/zip"
	"encoding/json"
	"io"

	"github.com/cnn/cnn/internal/atomicfile"
	"github.com/cnn/cnn/internal/limit"
)

var modelFile = atomicfile.Kind{Name: "a model zip", Recognise: isModelZip}

// CheckSave reports why [Model.Save] would fail at path: the folder cannot be written, or the file
// there is not a model zip. Call it before a long run.
func CheckSave(path string) error { return modelFile.Check(path) }

// isModelZip is false for a model to which someone has added files, since those would be lost with it.
func isModelZip(content *io.SectionReader) bool {
	files, err := zip.NewReader(content, content.Size())
	if err != nil {
		return false
	}
	for _, file := range files.File {
		if file.Name != manifestEntry && file.Name != weightsEntry && !file.Modified.Equal(entryDate) {
			return false
		}
	}
	zipped := archive{files.File, content.Size(), nil}
	var stated struct{ Format int }
	err = json.Unmarshal(zipped.bytes(manifestEntry, limit.DescriptionBytes), &stated)
	return err == nil && stated.Format > 0 && zipped.find(weightsEntry) != nil
}
