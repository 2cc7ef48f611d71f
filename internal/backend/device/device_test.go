package device

import (
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/setting"
)

func TestOpenNamesTheWrongSetting(t *testing.T) {
	for _, c := range [][3]string{{"tpu", "auto", `--device "tpu": use cpu`}, {"", "fp16", `--precision "fp16": use one of auto, fp32`}} {
		if _, err := Open(c[0], Precision(c[1])); err == nil || !strings.HasPrefix(setting.WithFlags(err), c[2]) {
			t.Errorf("%q gives %v", c[:2], err)
		}
	}
	can := CPU.Capabilities()
	for precision, has := range map[Precision]bool{"Auto": true, "FP32": true, BF16: can.BFloat16, Int16: can.Int16, Int8: can.Int8} {
		if _, err := Open("CPU", precision); has != (err == nil) {
			t.Errorf("%s on %+v gives %v", precision, can, err)
		}
	}
}

// capable is a device that only says what it can do.
type capable struct {
	backend.Device
	narrow bool
}

func (c capable) Capabilities() backend.Capabilities {
	return backend.Capabilities{BFloat16: c.narrow, Int8: c.narrow}
}

func TestWhatEachPrecisionComesTo(t *testing.T) {
	for _, c := range []struct {
		narrow                            bool
		asked, training, plain, quantized Precision
	}{
		{false, Auto, FP32, FP32, FP32}, {true, Auto, BF16, FP32, Int8}, {true, FP32, FP32, FP32, Int8},
		{true, BF16, BF16, BF16, Int8}, {true, Int8, FP32, "", Int8},
	} {
		b := Backend{capable{narrow: c.narrow}, c.asked}
		plain, err := b.InferencePrecision(false)
		quantized, _ := b.InferencePrecision(true)
		if b.TrainingPrecision() != c.training || plain != c.plain || quantized != c.quantized || (err != nil) != (plain == "") {
			t.Errorf("%+v: got %s, %s (%v) and %s", c, b.TrainingPrecision(), plain, err, quantized)
		}
	}
}
