package dispatch

import (
	"golang.org/x/sys/cpu"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/avx2"
	"github.com/cnn/cnn/internal/kernel/avx512"
)

func native() (sets []*kernel.Set) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512BW {
		routines := avx512.Routines()
		if !cpu.X86.HasAVX512BF16 {
			routines.Gemm[kernel.BFloat16] = nil
		}
		if !cpu.X86.HasAVX512VNNI {
			routines.Gemm[kernel.Int8] = nil
		}
		sets = append(sets, kernel.NewSet(kernel.AVX512, routines))
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		isa, routines := kernel.AVX2, avx2.Routines()
		if cpu.X86.HasAVXVNNI {
			isa.GroupedBytes, routines.Gemm[kernel.Int8] = false, routines.VNNI
		}
		sets = append(sets, kernel.NewSet(isa, routines))
	}
	return sets
}
