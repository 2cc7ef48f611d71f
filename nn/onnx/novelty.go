package onnx

import (
	"fmt"

	"github.com/cnn/cnn/internal/littleendian"
	"github.com/cnn/cnn/nn"
)

// noveltyKey is metadata and no part of the graph, so that the file keeps the one output that other programs expect.
const noveltyKey = "cnn.novelty"

type packedNovelty struct {
	nn.Novelty
	Weights []byte `json:"weights"` // float32, little-endian
}

func packNovelty(n *nn.Novelty) packedNovelty {
	return packedNovelty{*n, littleendian.Bytes(n.Weights)}
}

// restoreNovelty is for a model that has the very layers that were exported, since it names one of them.
func restoreNovelty(file *modelProto, m *nn.Model) error {
	var packed *packedNovelty
	err := readMetadata(file, noveltyKey, &packed)
	if err != nil || packed == nil {
		return err
	}
	m.Novelty = &packed.Novelty
	if m.Novelty.Weights, err = littleendian.Values[float32](packed.Weights); err != nil {
		return fmt.Errorf("its metadata %s: %w", noveltyKey, err)
	}
	return nil
}
