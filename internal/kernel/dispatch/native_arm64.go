package dispatch

import (
	"golang.org/x/sys/cpu"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/neon"
)

func native() []*kernel.Set {
	routines := neon.Routines()
	if !cpu.ARM64.HasASIMDDP { // the dot product
		routines.Gemm[kernel.Int8] = nil
	}
	return []*kernel.Set{kernel.NewSet(kernel.NEON, routines)}
}
