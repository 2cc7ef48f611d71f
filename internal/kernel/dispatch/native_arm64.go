package dispatch

import (
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/neon"
)

func native() []*kernel.Set { return []*kernel.Set{kernel.NewSet(kernel.NEON, neon.Routines())} }
