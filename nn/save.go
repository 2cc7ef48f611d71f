package nn

import (
	"archive/zip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/littleendian"
	"github.com/cnn/cnn/internal/safetensors"
)

// formatVersion is the newest version of the model zip that this release reads.
const formatVersion = 2

// format is the oldest version whose readers give the model's own answers. Older ones then refuse it.
func (m *Model) format() int {
	if m.MultiLabel || len(m.Recall) > 0 {
		return 2
	}
	return 1
}

// The entries of a model zip. All but the first two are optional.
const (
	manifestEntry     = "model.json"
	weightsEntry      = "weights.safetensors"
	hashesEntry       = "trained-on.bin"
	fingerprintsEntry = "fingerprints.bin"
	heldOutEntry      = "held-out.bin"
	noveltyEntry      = "novelty.safetensors"
	optimiserEntry    = "optimiser.safetensors"
	checkpointEntry   = "checkpoint"
)

// entryDate is fixed, so that equal models give equal files.
var entryDate = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

// manifest is model.json. docs/model-format.md describes it.
type manifest struct {
	Format       int                   `json:"format"`
	Architecture string                `json:"architecture,omitempty"`
	Labels       []string              `json:"labels"`
	Unlabelled   bool                  `json:"unlabelled,omitempty"`
	Headless     bool                  `json:"headless,omitempty"`
	MultiLabel   bool                  `json:"multi_label,omitempty"`
	Thresholds   []float32             `json:"label_thresholds,omitempty"`
	Preprocess   json.RawMessage       `json:"preprocess"`
	Temperature  float32               `json:"temperature,omitempty"`
	Recall       []RecallThreshold     `json:"recall,omitempty"`
	Novelty      *Novelty              `json:"novelty,omitempty"`
	Scores       *Scores               `json:"scores,omitempty"`
	History      []Run                 `json:"history,omitempty"`
	Int8         map[string][2]float32 `json:"int8_ranges,omitempty"`
	FirstNew     string                `json:"first_new_layer,omitempty"`
	Layers       Nodes                 `json:"layers"`
}

// Save writes the model zip. Whatever happens, path holds either its old content or the whole model.
// It replaces a model zip, and no other file.
func (m *Model) Save(path string) error { return modelFile.Write(path, m.Write) }

// Write writes the model zip to w. The same model gives the same bytes. Weights that are not
// finite are refused.
func (m *Model) Write(w io.Writer) error {
	description, err := m.describe()
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	add := func(name string, wanted bool, fill func(io.Writer) error) {
		if err != nil || !wanted {
			return
		}
		// Stored, since weights barely compress and inflating them would slow every start.
		header := &zip.FileHeader{Name: name, Method: zip.Store, Modified: entryDate}
		var entry io.Writer
		if entry, err = archive.CreateHeader(header); err == nil {
			err = fill(entry)
		}
	}
	fixed := func(values any) func(io.Writer) error {
		return func(w io.Writer) error { return binary.Write(w, binary.LittleEndian, values) }
	}
	optimiser := map[string]safetensors.Tensor{}
	for name, values := range m.Optimiser {
		if len(values) > 0 {
			optimiser[name] = safetensors.Tensor{Dims: []int{len(values)}, Data: values}
		}
	}
	add(manifestEntry, true, fixed(description))
	add(weightsEntry, true, func(w io.Writer) error { return safetensors.Write(w, m.storedTensors()) })
	add(hashesEntry, len(m.TrainedOn) > 0, fixed(littleendian.Bytes(m.TrainedOn)))
	add(fingerprintsEntry, len(m.Fingerprints) > 0, fixed(littleendian.Bytes(m.Fingerprints)))
	add(heldOutEntry, len(m.HeldOut) > 0, fixed(littleendian.Bytes(m.HeldOut)))
	add(noveltyEntry, m.Novelty != nil, func(w io.Writer) error { return safetensors.Write(w, noveltyTensors(m.Novelty)) })
	add(optimiserEntry, len(optimiser) > 0, func(w io.Writer) error { return safetensors.Write(w, optimiser) })
	add(checkpointEntry, len(m.Checkpoint) > 0, fixed(m.Checkpoint))
	if err != nil {
		return err
	}
	return archive.Close()
}

// describe gives model.json, unless the model is one that Read would refuse.
func (m *Model) describe() ([]byte, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	if err := m.checkFinite(); err != nil {
		return nil, err
	}
	pre, err := json.Marshal(m.Preprocess)
	if err != nil {
		return nil, err
	}
	content := manifest{
		Format: m.format(), Architecture: m.Architecture, Labels: m.Labels, Unlabelled: m.NumbersOnly(), Preprocess: pre,
		Headless: m.Headless, Temperature: m.Temperature, Scores: m.Scores, History: m.History, Int8: m.ranges, Layers: m.Nodes(),
		MultiLabel: m.MultiLabel, Thresholds: m.LabelThresholds, Recall: m.Recall, Novelty: m.Novelty,
	}
	if m.Checkpoint != nil { // A resumed run must find the same backbone.
		content.FirstNew = m.firstNew
	}
	text, err := json.MarshalIndent(content, "", " ")
	if max(len(text), len(m.Checkpoint)) > limit.DescriptionBytes || len(m.TrainedOn) > limit.TrainingHashes {
		return nil, fmt.Errorf("the model is over the limit of %d bytes of description or %d training images",
			limit.DescriptionBytes, limit.TrainingHashes)
	}
	if len(m.Fingerprints) > limit.Fingerprints || len(m.HeldOut) > limit.HeldOutHashes {
		return nil, fmt.Errorf("the model is over the limit of %d fingerprints or %d held-out images", limit.Fingerprints, limit.HeldOutHashes)
	}
	return text, err
}
