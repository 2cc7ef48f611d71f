package infer

import (
	"fmt"
)

// An Option changes a [Predictor].
type Option func(*config)

type config struct {
	top, batch, threads int
	bfloat16            bool
}

// Top sets the length of [Prediction.Top]. The default is 5, and there are never more than the model's classes.
func Top(k int) Option { return func(c *config) { c.top = k } }

// LargestBatch is the most that [MaxBatch] takes.
const LargestBatch = 1 << 14

// MaxBatch sets the most images that go through the network at once. The default, 0, suits their size.
func MaxBatch(n int) Option { return func(c *config) { c.batch = n } }

// Threads sets the threads that run the network, and the images decoded at once. The default, 0, is GOMAXPROCS.
func Threads(n int) Option { return func(c *config) { c.threads = n } }

// BFloat16 multiplies in bfloat16 where that is faster, at some cost in precision. On a processor
// without it, it changes nothing.
func BFloat16(on bool) Option { return func(c *config) { c.bfloat16 = on } }

func (c config) validate() error {
	if c.top < 1 || c.batch < 0 || c.batch > LargestBatch || c.threads < 0 {
		return fmt.Errorf("top (%d) must be at least 1, the batch (%d) from 0 to %d, and threads (%d) at least 0",
			c.top, c.batch, LargestBatch, c.threads)
	}
	return nil
}
