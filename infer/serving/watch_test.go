package serving

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/nn"
)

func TestTheLogSaysWhenLabelsAreOnlyPositions(t *testing.T) {
	for _, unlabelled := range []bool{true, false} {
		var log strings.Builder
		service, model := New(Config{Log: slog.New(slog.NewTextHandler(&log, nil))}), servetest.Model(t, 1, "0", "1")
		model.Unlabelled = unlabelled
		check(t, service.Load(t.Context(), "m", "m.onnx", func(string) (*nn.Model, error) { return model, nil }))
		if strings.Contains(log.String(), "an output's position") != unlabelled {
			t.Errorf("with Unlabelled %v, the log is: %s", unlabelled, &log)
		}
	}
}
