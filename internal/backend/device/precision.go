package device

import (
	"errors"
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/setting"
)

// Precision is the arithmetic of a network's products.
type Precision string

// The precisions. A quantized model's layers multiply in int8 wherever the device can, whichever is asked.
const (
	Auto  Precision = "auto" // bf16 for training and int16 for its frozen layers, if the device has them, and else fp32
	FP32  Precision = "fp32"
	BF16  Precision = "bf16"
	Int16 Precision = "int16" // for inference on AVX2, which has no bf16
	Int8  Precision = "int8"  // insists on a quantized model, and on a device that has int8
)

// ParsePrecision reads a precision in any case.
func ParsePrecision(text string) (Precision, error) {
	precision := Precision(strings.ToLower(text))
	if !slices.Contains([]Precision{Auto, FP32, BF16, Int16, Int8}, precision) {
		return "", errors.New("use one of auto, fp32, bf16, int16, int8")
	}
	return precision, nil
}

// In gives the same device in another precision. Where it lacks that one, it computes in fp32.
func (b Backend) In(precision Precision) Backend { return Backend{b.Device, precision} }

// TrainingPrecision is the arithmetic that weights are learnt in: FP32 or BF16.
func (b Backend) TrainingPrecision() Precision {
	if b.Precision == BF16 || b.Precision == Auto && b.Capabilities().BFloat16 {
		return BF16
	}
	return FP32
}

// FrozenPrecision is the arithmetic in which training runs the layers that do not learn, when it runs them alone.
func (b Backend) FrozenPrecision() Precision {
	if b.Precision == Auto && b.Capabilities().Int16 {
		return Int16
	}
	return b.TrainingPrecision()
}

// Has reports whether the device can be asked for a precision.
func (b Backend) Has(precision Precision) bool {
	can := b.Capabilities()
	lacks := map[Precision]bool{BF16: !can.BFloat16, Int16: !can.Int16, Int8: !can.Int8}
	return !lacks[precision]
}

// InferencePrecision is the arithmetic that a model predicts in. It is never Auto.
func (b Backend) InferencePrecision(quantized bool) (Precision, error) {
	switch {
	case quantized && b.Has(Int8):
		return Int8, nil
	case b.Precision == Int8:
		return "", setting.Invalid("precision", Int8, "the model is not quantized; quantize it first, or use auto")
	case b.Precision == BF16 || b.Precision == Int16:
		return b.Precision, nil
	}
	return FP32, nil
}
