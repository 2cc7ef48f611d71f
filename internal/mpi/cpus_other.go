//go:build !linux

package mpi

import "runtime"

func usableCPUs() (cpus []int) {
	for cpu := range runtime.NumCPU() {
		cpus = append(cpus, cpu)
	}
	return cpus
}
