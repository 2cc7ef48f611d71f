package infer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/nn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func format1() *nn.Model { return must(nn.Load("../testdata/format1/model.zip")) }

func pictures(n int) (files [][]byte) {
	random := rand.NewChaCha8([32]byte{})
	for i := range n {
		picture := image.NewNRGBA(image.Rect(0, 0, 2+i%7, 2+i%5))
		must(random.Read(picture.Pix))
		var file bytes.Buffer
		must(0, png.Encode(&file, picture))
		files = append(files, file.Bytes())
	}
	return files
}

func wantSame(t *testing.T, got, want Prediction) {
	t.Helper()
	if !slices.EqualFunc(got.Probabilities, want.Probabilities, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The zips have nearly every kind of layer, and expected.json comes from PyTorch. None may ever be made again.
func TestFormat1KeepsItsPredictions(t *testing.T) {
	var want map[string]float64
	must(0, json.Unmarshal(must(os.ReadFile("../testdata/format1/expected.json")), &want))
	for _, c := range []struct {
		file, version string
		tolerance     float64
	}{{"model.zip", "fe37a09c6f6339fd", 1e-4}, {"int8.zip", "51a286a3b590ada7", 0.02}} {
		predictor := must(New(must(nn.Load("../testdata/format1/" + c.file))))
		got := must(predictor.Predict(t.Context(), must(os.ReadFile("../testdata/format1/picture.png"))))
		for _, class := range got.Top {
			if math.Abs(float64(class.Probability)-want[class.Label]) > c.tolerance {
				t.Errorf("%s: got %v, want %v", c.file, got.Top, want)
			}
		}
		if len(got.Top) != len(want) || predictor.Version() != c.version {
			t.Errorf("%s has %d classes and version %s", c.file, len(got.Top), predictor.Version())
		}
	}
}

func TestEveryWayInGivesTheSame(t *testing.T) {
	model, files := format1(), pictures(40)
	alone, in := must(New(model, MaxBatch(1))), model.Input()
	var want []Prediction
	var planar []float32
	for _, file := range files {
		want = append(want, must(alone.Predict(t.Context(), file)))
		x := make([]float32, in.Size())
		must(0, model.Preprocess.FromBytes(x, file))
		for c := range in.C {
			for i := c; i < len(x); i += in.C {
				planar = append(planar, x[i])
			}
		}
	}
	for _, batch := range []int{0, 1, 3} {
		predictor := must(New(model, MaxBatch(batch)))
		var callers sync.WaitGroup
		for i, file := range files {
			callers.Go(func() { wantSame(t, must(predictor.Predict(t.Context(), file)), want[i]) })
			callers.Go(func() { wantSame(t, must(predictor.PredictImage(t.Context(), must(data.Decode(file)))), want[i]) })
		}
		callers.Go(func() {
			for i, got := range must(predictor.PredictTensor(t.Context(), dense.Wrap([]int{len(files), in.C, in.H, in.W}, planar))) {
				wantSame(t, got, want[i])
			}
		})
		for i, got := range predictor.PredictAll(t.Context(), files) {
			wantSame(t, got.Prediction, want[i])
		}
		callers.Wait()
	}
}

func TestABadImageFailsAlone(t *testing.T) {
	model, files := format1(), pictures(30)
	predictor := must(New(model, MaxBatch(4)))
	for i := 0; i < len(files); i += 3 {
		files[i] = files[i][:i]
	}
	for i, result := range predictor.PredictAll(t.Context(), files) {
		if _, bad := errors.AsType[ImageError](result.Err); bad != (i%3 == 0) || bad != (result.Label == "") {
			t.Errorf("image %d: %+v", i, result)
		}
	}
	in := model.Input()
	if _, err := predictor.PredictTensor(t.Context(), dense.Wrap([]int{in.H, in.W, in.C}, make([]float32, in.Size()))); err == nil {
		t.Error("a channels-last tensor was accepted")
	}
	if results := predictor.PredictAll(t.Context(), nil); len(results) != 0 {
		t.Errorf("no files gave %v", results)
	}
}

func TestRanking(t *testing.T) {
	p := Predictor{model: &nn.Model{Labels: []string{"a", "b", "c", "d"}, Temperature: 2}, top: 3}
	ln := func(x float64) float32 { return float32(100 + 2*math.Log(x)) }
	if got := fmt.Sprintf("%.3v", p.interpret([]float32{ln(1), ln(2), ln(5), ln(2)}).Top); got != "[{c 0.5} {b 0.2} {d 0.2}]" {
		t.Errorf("got %s", got)
	}
	if result := p.interpret([]float32{0, float32(math.NaN()), 0, 0}); result.Err == nil {
		t.Errorf("NaN gave %v", result)
	}
}

// gate is a layer that tells the size of each batch, and waits until that is heard.
type gate struct {
	nn.Function
	batches chan int
}

func (g gate) Forward(images int, x []float32, _ [][]float32, y []float32) error {
	g.batches <- images
	copy(y, x)
	return nil
}

func gated(options ...Option) (*Predictor, chan int) {
	batches := make(chan int)
	nn.Register("gate", func(in nn.Shape, _ json.RawMessage) (nn.Definition, error) {
		return nn.Definition{Output: in, New: func() (nn.Function, error) { return gate{batches: batches}, nil }}, nil
	})
	model := must(nn.Build(nn.CustomOp{Name: "gate"}, data.Preprocess{Height: 1, Width: 1, Channels: 3}, nil))
	return must(New(model, append(options, Threads(1))...)), batches
}

func blank([]float32) error { return nil }

// A synctest bubble also fails if a goroutine is left in it.
func TestBatchesGrowWithLoadAndALoneImageDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		predictor, batches := gated(MaxBatch(4))
		for range 7 {
			go func() { must(predictor.one(t.Context(), blank)) }()
			synctest.Wait()
		}
		if got := []int{<-batches, <-batches, <-batches}; !slices.Equal(got, []int{1, 4, 2}) {
			t.Errorf("the batches were %v", got)
		}
		synctest.Wait()
	})
}

func TestCallersWhoComeStraightBackShareABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const batchTime, roundTrip = 80 * time.Millisecond, 2 * time.Millisecond
		predictor, batches := gated(MaxBatch(8))
		for _, calls := range []int{4, 3, 3, 3, 3, 2} {
			go func() {
				for range calls {
					must(predictor.one(t.Context(), blank))
					time.Sleep(roundTrip)
				}
			}()
			synctest.Wait()
		}
		var got []int
		for range 4 {
			time.Sleep(batchTime)
			got = append(got, <-batches)
		}
		if !slices.Equal(got, []int{1, 6, 6, 5}) { // The last did not wait for ever for the caller who had left.
			t.Errorf("the batches were %v", got)
		}
		time.Sleep(batchTime)
	})
}

func TestDecodingRunsAheadOnlySoFarAndCancels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		predictor, batches := gated(MaxBatch(4))
		ctx, cancel := context.WithCancel(t.Context())
		var decoded, cancelled atomic.Int32
		go func() {
			for _, result := range predictor.many(ctx, 1000, func(int, []float32) error { decoded.Add(1); return nil }) {
				if errors.Is(result.Err, context.Canceled) {
					cancelled.Add(1)
				}
			}
		}()
		synctest.Wait() // The network is stuck on its first batch.
		if got := int(decoded.Load()); got != cap(predictor.batcher.room) {
			t.Errorf("%d images were decoded meanwhile, want %d", got, cap(predictor.batcher.room))
		}
		cancel()
		synctest.Wait()
		if cancelled.Load() != 1000 {
			t.Errorf("%d of 1000 images were answered as cancelled", cancelled.Load())
		}
		for len(predictor.batcher.room) > 0 { // Every buffer comes back.
			<-batches
			synctest.Wait()
		}
	})
}

func TestLeavingTheLoopEarlyFreesThePredictor(t *testing.T) {
	predictor := must(New(format1(), MaxBatch(2)))
	paths := slices.Repeat([]string{"../testdata/format1/picture.png"}, 100)
	for range 20 {
		for _, result := range predictor.PredictFiles(t.Context(), paths) {
			must(0, result.Err)
			break
		}
	}
	must(predictor.Predict(t.Context(), pictures(1)[0]))
	if lent := len(predictor.batcher.room); lent != 0 {
		t.Errorf("%d buffers are still on loan", lent)
	}
}

func TestANilPictureIsAnImageError(t *testing.T) {
	predictor := must(New(must(nn.Load("../testdata/format1/model.zip"))))
	for _, picture := range []image.Image{nil, (*image.RGBA)(nil), (*image.Gray)(nil)} {
		if _, err := predictor.PredictImage(t.Context(), picture); !errors.As(err, new(ImageError)) {
			t.Errorf("%T gives %v", picture, err)
		}
	}
}
