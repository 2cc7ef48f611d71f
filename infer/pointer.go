package infer

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cnn/cnn/internal/atomicfile"
)

// What a learner's folder holds for servers.
const (
	PointerFile  = "best.json"
	ModelsFolder = "models"
)

var buildID = regexp.MustCompile(`^[0-9a-f-]{36}$`)

// Pointer is how a learner tells servers which of its builds to use. A build is named by its UUID.
type Pointer struct {
	Best     string            `json:"best"`     // empty until there is one
	Pinned   bool              `json:"pinned"`   // a person chose Best, and no promotion replaces it
	Previous []string          `json:"previous"` // the last few that were best before it, oldest first
	Kinds    map[string]string `json:"kinds"`    // the newest build of each kind
	Builds   []string          `json:"builds"`   // all that have a zip, oldest first
}

// BuildPath is where a build's model zip lies in a learner's folder.
func BuildPath(dir, id string) string { return filepath.Join(dir, ModelsFolder, id+".zip") }

// ReadPointer reads the pointer in a learner's folder.
func ReadPointer(dir string) (p Pointer, err error) {
	path := filepath.Join(dir, PointerFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return p, err
	}
	if err := json.Unmarshal(text, &p); err != nil {
		return Pointer{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	var fields struct{ Best, Pinned, Builds json.RawMessage }
	if json.Unmarshal(text, &fields) != nil || fields.Best == nil || fields.Pinned == nil || fields.Builds == nil {
		return Pointer{}, fmt.Errorf("%s is not a file that cnn learn has written; move it away, or use another folder", path)
	}
	named := slices.Concat(p.Builds, p.Previous, slices.Collect(maps.Values(p.Kinds)))
	if p.Best != "" {
		named = append(named, p.Best)
	}
	for _, id := range named {
		if !buildID.MatchString(id) {
			return Pointer{}, fmt.Errorf("%s is damaged: %.100q is not a build's id", path, id)
		}
	}
	return p, nil
}

// Write replaces the pointer in a learner's folder, in one step.
func (p Pointer) Write(dir string) error {
	text, err := json.MarshalIndent(p, "", " ")
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(filepath.Join(dir, PointerFile), append(text, '\n'))
}
