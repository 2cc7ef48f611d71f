package kernel

import "golang.org/x/sys/cpu"

func native() (sets []*Set) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512BW {
		s := newAVX512()
		if !cpu.X86.HasAVX512BF16 {
			s.gemm[BFloat16] = nil
		}
		if !cpu.X86.HasAVX512VNNI {
			s.gemm[Int8] = nil
		}
		sets = append(sets, s)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, newAVX2())
	}
	return sets
}
