package nn

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/littleendian"
	"github.com/cnn/cnn/internal/nearcopy"
)

// Load reads a model zip or a checkpoint.
func Load(path string) (*Model, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("model %s: %w", path, fs.ErrNotExist)
	}
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("model %s: it is not a file; give the .zip that training wrote", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err = file.Stat(); err != nil { // The path may have been given a new file meanwhile.
		return nil, err
	}
	model, err := Read(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", path, err)
	}
	return model, nil
}

// Read reads a model zip of the given size. It trusts nothing in it.
func Read(r io.ReaderAt, size int64) (*Model, error) {
	files, err := zip.NewReader(r, size)
	if errors.Is(err, zip.ErrFormat) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("it is cut off, or not a zip file; copy or download it again")
	}
	if err != nil {
		return nil, err
	}
	zipped := archive{files.File, size, nil}
	content, pre, err := readManifest(&zipped)
	if err != nil {
		return nil, err
	}
	if zipped.find(weightsEntry) == nil {
		return nil, fmt.Errorf("it has no %s", weightsEntry)
	}
	tensors := zipped.tensors(weightsEntry, limit.Parameters)
	optimiser := zipped.tensors(optimiserEntry, 2*limit.Parameters)
	if content.Novelty != nil {
		content.Novelty.Weights = zipped.tensors(noveltyEntry, limit.Parameters)[noveltyTensor].Data
	}
	seen := data.Seen{
		TrainedOn:    records[data.Hash](&zipped, hashesEntry, 8*limit.TrainingHashes),
		Fingerprints: records[data.Fingerprint](&zipped, fingerprintsEntry, nearcopy.EncodedBytes*limit.Fingerprints),
		HeldOut:      records[data.Hash](&zipped, heldOutEntry, 8*limit.HeldOutHashes),
	}
	checkpoint := zipped.bytes(checkpointEntry, limit.DescriptionBytes)
	if zipped.err != nil {
		return nil, zipped.err
	}
	if err := dequantize(tensors); err != nil {
		return nil, err
	}
	model, err := assemble(content.Layers, pre, content.Labels, tensors)
	if err == nil {
		err = model.setRanges(content.Int8)
	}
	if err != nil {
		return nil, err
	}
	model.Architecture, model.Temperature, model.Scores = content.Architecture, content.Temperature, content.Scores
	model.History, model.Checkpoint, model.firstNew = content.History, checkpoint, content.FirstNew
	model.Seen, model.Unlabelled, model.Headless = seen, content.Unlabelled, content.Headless
	model.MultiLabel, model.LabelThresholds = content.MultiLabel, content.Thresholds
	model.Recall, model.Novelty = content.Recall, content.Novelty
	if optimiser != nil {
		model.Optimiser = make(map[string][]float32, len(optimiser))
		for name, t := range optimiser {
			model.Optimiser[name] = t.Data
		}
	}
	if err := model.Validate(); err != nil {
		return nil, err
	}
	return model, nil
}

// records reads an entry of hashes or fingerprints.
func records[T data.Hash | data.Fingerprint](zipped *archive, name string, mostBytes int64) []T {
	values, err := littleendian.Values[T](zipped.bytes(name, mostBytes))
	if err != nil && zipped.err == nil {
		zipped.err = fmt.Errorf("%s is damaged: %w", name, err)
	}
	return values
}

func readManifest(zipped *archive) (content manifest, pre data.Preprocess, err error) {
	if zipped.find(manifestEntry) == nil {
		return content, pre, fmt.Errorf("it has no %s, so it is not a cnn model", manifestEntry)
	}
	text := zipped.bytes(manifestEntry, limit.DescriptionBytes)
	if zipped.err != nil {
		return content, pre, zipped.err
	}
	// The version comes first, since a newer format may have changed everything else.
	var outline struct {
		Format         int
		Layers, Labels count
	}
	err = json.Unmarshal(text, &outline)
	switch {
	case outline.Format > formatVersion:
		return content, pre, fmt.Errorf("it is in format %d, and this release reads up to format %d; install a newer cnn",
			outline.Format, formatVersion)
	case err != nil:
	case outline.Format < 1:
		return content, pre, fmt.Errorf("its %s states no format, so it is not a cnn model", manifestEntry)
	case len(outline.Layers) > limit.Layers || len(outline.Labels) > limit.Labels:
		return content, pre, fmt.Errorf("it is over the limit of %d layers or %d labels", limit.Layers, limit.Labels)
	default:
		if err = json.Unmarshal(text, &content); err == nil {
			err = decodeStrictly(content.Preprocess, &pre)
		}
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", manifestEntry, err)
	}
	return content, pre, err
}

// count is a JSON list of which only the length is wanted.
type count []skipped

type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }
