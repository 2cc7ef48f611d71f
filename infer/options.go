package infer

import (
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/setting"
)

// An Option changes a [Predictor].
type Option func(*config)

type config struct {
	top, batch, threads int
	minConfidence       float32
	deviceName          string
	precision           device.Precision
	bfloat16            bool
	device              device.Backend // from the three above
}

// Top sets the length of [Prediction.Top]. The default is 5, and there are never more than the model's classes.
func Top(k int) Option { return func(c *config) { c.top = k } }

// MinConfidence makes the label [Unknown] where the confidence is under least, or the image is
// unfamiliar. The default, 0, always gives a class.
func MinConfidence(least float32) Option { return func(c *config) { c.minConfidence = least } }

// MaxBatch sets the most images that go through the network at once. The default, 0, suits their size.
func MaxBatch(n int) Option { return func(c *config) { c.batch = n } }

// Threads sets the threads that run the network, and the images decoded at once. The default, 0, is GOMAXPROCS.
func Threads(n int) Option { return func(c *config) { c.threads = n } }

// Precision names the arithmetic: "auto", the default, or "fp32"; "bf16"; "int16"; or "int8", which insists on a
// quantized model. It is an error if the processor lacks it.
func Precision(name string) Option { return func(c *config) { c.precision = device.Precision(name) } }

// BFloat16 multiplies in bfloat16 where that is faster, at some cost in precision. Unlike
// [Precision], it changes nothing on a processor without it.
func BFloat16(on bool) Option { return func(c *config) { c.bfloat16 = on } }

// Check reports the first option that is wrong whatever the model, so that a caller need not load one.
func Check(options ...Option) error {
	_, err := newConfig(options)
	return err
}

func newConfig(options []Option) (c config, err error) {
	const largestBatch = 1 << 14
	c = config{top: 5, precision: device.Auto}
	for _, option := range options {
		option(&c)
	}
	switch {
	case c.top < 1:
		return c, setting.Invalid("top", c.top, "it must be at least 1")
	case !(c.minConfidence >= 0 && c.minConfidence <= 1):
		return c, setting.Invalid("min-confidence", c.minConfidence, "it must be from 0 to 1")
	case c.batch < 0 || c.batch > largestBatch:
		return c, setting.Invalid("batch", c.batch, "it must be from 1 to %d", largestBatch)
	case c.threads < 0:
		return c, setting.Invalid("threads", c.threads, "it must be at least 1")
	}
	if c.device, err = device.Open(c.deviceName, c.precision); c.bfloat16 {
		c.device = c.device.In(device.BF16)
	}
	return c, err
}
