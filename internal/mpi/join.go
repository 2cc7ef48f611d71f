package mpi

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strconv"
)

// Join finds the other ranks that a launcher such as mpirun started, or gives nil if there are none.
// It may be called once, and sets GOMAXPROCS to suit the rank's share of its host.
func Join() (*Group, error) {
	size, variable := launched()
	if size < 2 {
		return nil, nil
	}
	transport, err := connect()
	if err == nil && transport.Size() != size {
		transport.Close()
		err = fmt.Errorf("MPI sees only %d; start it with the mpirun of the Open MPI that it was built with, or srun --mpi=pmix", transport.Size())
	}
	if err != nil {
		return nil, fmt.Errorf("this process is one of %d ranks (%s), but %w", size, variable, err)
	}
	group := NewGroup(transport, 0)
	if err := group.divideCores(); err != nil {
		return nil, err
	}
	runtime.GOMAXPROCS(group.cores + 1) // The sums must not wait for a turn among the engine's threads.
	return group, nil
}

// launched reads the number of ranks from the variables of Open MPI, of MPICH and its kin, and of srun.
func launched() (size int, variable string) {
	for _, variable := range []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"} {
		if size, err := strconv.Atoi(os.Getenv(variable)); err == nil {
			return size, variable
		}
	}
	return 1, ""
}

// seat is where a rank may run.
type seat struct {
	Host string
	CPUs []int
}

func (g *Group) divideCores() error {
	host, _ := os.Hostname() // Hosts with no name count as one, which is slow at worst.
	mine, _ := json.Marshal(seat{host, usableCPUs()})
	all, err := g.Gather(mine)
	if err != nil {
		return err
	}
	seats := make([]seat, len(all))
	for rank, message := range all {
		if err := json.Unmarshal(message, &seats[rank]); err != nil {
			return fmt.Errorf("rank %d runs another program or release: %w", rank, err)
		}
	}
	cores, neighbours := coresOf(seats, g.Rank())
	switch allowed := runtime.GOMAXPROCS(0); {
	case os.Getenv("GOMAXPROCS") != "":
		cores = allowed
	case allowed < runtime.NumCPU(): // A container's quota is for all its ranks together.
		cores = min(cores, max(allowed/neighbours, 1))
	}
	g.cores, g.neighbours = cores, neighbours
	return nil
}

// coresOf divides each core evenly among the ranks that may run on it. neighbours counts the rank too.
func coresOf(seats []seat, rank int) (cores, neighbours int) {
	mine, users := seats[rank], map[int]int{}
	for _, other := range seats {
		if other.Host == mine.Host {
			neighbours++
			for _, cpu := range other.CPUs {
				users[cpu]++
			}
		}
	}
	share := 1e-6 // against rounding
	for _, cpu := range mine.CPUs {
		share += 1 / float64(users[cpu])
	}
	return max(int(share), 1), neighbours
}
