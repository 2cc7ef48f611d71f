package kernel_test

import (
	"testing"

	"github.com/cnn/cnn/internal/kernel"
)

func TestUpdates(t *testing.T) {
	for name, step := range map[string]func(*kernel.Set, *kernel.Update){"sgd": (*kernel.Set).SGD, "adam": (*kernel.Set).Adam} {
		agree(t, name, 32*epsilon, func(b *rig) {
			n := (1 + b.IntN(4)) * b.Lanes
			u := &kernel.Update{b.values(n), b.values(n), b.values(n), b.values(n), 0.1, 0.01, 0.9, 0.99, 0.3, 0.2, 1e-3}
			for i, moment := range u.Moment2 {
				u.Moment2[i] = moment*moment + 1
			}
			step(b.Set, u)
		})
	}
}
