package mpi

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// usableCPUs lists the cores that the rank may run on.
//
// Unless told otherwise, mpirun binds a rank to one core or one socket, as suits programs of one
// thread. That would leave the rest idle, so such a rank takes back the cores of its launcher.
func usableCPUs() (cpus []int) {
	var set unix.CPUSet
	if boundByDefault() && unix.SchedGetaffinity(os.Getppid(), &set) == nil {
		threads, _ := os.ReadDir("/proc/self/task")
		for _, thread := range threads {
			if id, err := strconv.Atoi(thread.Name()); err == nil {
				_ = unix.SchedSetaffinity(id, &set) // A refusal only costs speed.
			}
		}
	}
	_ = unix.SchedGetaffinity(0, &set)
	for cpu := range len(set) * strconv.IntSize {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// boundByDefault reports whether mpirun started this very process, and bound it without being asked to.
func boundByDefault() bool {
	asked := func(name string) bool { return os.Getenv("OMPI_MCA_"+name) != "" }
	requests := []string{"hwloc_base_binding_policy", "hwloc_base_cpu_list", "hwloc_base_cpu_set", "rmaps_base_mapping_policy", "orte_rankfile"}
	startedSelf := os.Getenv("OMPI_COMMAND") == filepath.Base(os.Args[0]) // and not taskset or numactl
	return asked("orte_bound_at_launch") && startedSelf && !slices.ContainsFunc(requests, asked)
}
