package learn

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/servetest"
)

// teachThermal stores 16-bit frames with a row that is a little warmer than the ground.
func teachThermal(t *testing.T, l *Learner, label string, row, ground, count int) {
	random := rand.New(rand.NewPCG(uint64(ground), uint64(row)))
	var frames []stream.Arrival
	for range count {
		frame := image.NewGray16(image.Rect(0, 0, 8, 8))
		for i := range 64 {
			value := ground + random.IntN(80)
			if i/8 == row {
				value += 150
			}
			frame.SetGray16(i%8, i/8, color.Gray16{uint16(value)})
		}
		var file bytes.Buffer
		check(t, png.Encode(&file, frame))
		frames = append(frames, arrival(label, file.Bytes(), time.Now()))
	}
	must(l.Store(t.Context(), frames))
}

func TestAFrameThatAModelRefusesStopsNoBuild(t *testing.T) {
	l := openLearner(t, Config{})
	check(t, l.SetBaseline(t.Context(), servetest.Model(t, 2, "cat", "dog"))) // It has no 16-bit range.
	teachThermal(t, l, "cat", 1, 200<<8, 60)
	teachThermal(t, l, "dog", 5, 200<<8, 60)
	first := wantOutcome(t, build(t, l, Linear), "promoted")
	teachThermal(t, l, "cat", 1, 1000, 1) // from another camera
	for range 2 {
		if b := wantOutcome(t, build(t, l, Linear), "not promoted"); b.TrainImages+b.HeldOutImages != 120 || first.F1 == nil || *first.F1 < 0.9 {
			t.Errorf("the builds are %+v and %+v", first, b)
		}
	}
}
