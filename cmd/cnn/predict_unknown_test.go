package main

import (
	"encoding/json"
	"testing"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/expect"
)

func TestPredictAbstainsUnderMinConfidence(t *testing.T) {
	predict := func(flags ...string) (got infer.Prediction) {
		out := runCLI(t, append([]string{"predict", "--model", format1Model, format1Picture, "--json"}, flags...)...)
		expect.NoError(t, json.Unmarshal([]byte(out.stdout), &got))
		return got
	}
	want := predict()
	expect.Equal(t, "over the minimum", predict("--min-confidence", "0.01"), want)
	guess := want.Label
	want.Label, want.Abstained = "unknown", true
	expect.Equal(t, "under it", predict("--min-confidence", "1"), want)

	heat := t.TempDir()
	out := runCLI(t, "predict", "--model", format1Model, format1Picture, "--min-confidence", "1", "--explain", heat)
	expect.Mentions(t, out.stdout, "unknown (perhaps "+guess+")", heat)
	runCLI(t, "predict", "--model", format1Model, format1Picture, "--min-confidence", "80").expect(t, exitWrongUse, "from 0 to 1")
}
