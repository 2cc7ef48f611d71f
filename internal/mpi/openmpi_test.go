//go:build mpi

package mpi

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"
)

// The test starts itself under mpirun, and then does a rank's part.
func TestMPIRoundedSums(t *testing.T) {
	if size, _ := launched(); size == 1 {
		for _, ranks := range []string{"2", "3"} {
			job := exec.CommandContext(t.Context(), "mpirun", "--allow-run-as-root", "--oversubscribe", "-n", ranks, os.Args[0], "-test.run=^"+t.Name()+"$")
			if output, err := job.CombinedOutput(); err != nil {
				t.Errorf("%s ranks: %v\n%s", ranks, err, output)
			}
		}
		return
	}
	g, err := Join()
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	const count = 1<<20 + 1 // The last piece has fewer values than there are ranks.
	random := rand.New(rand.NewPCG(uint64(g.Rank()), 0))
	got, sizes := make([]float32, count), make([]float32, count)
	for i := range got {
		got[i] = float32(random.NormFloat64() * math.Pow10(-i%12))
		sizes[i] = max(got[i], -got[i])
	}
	want, buckets := slices.Clone(got), g.NewBuckets()
	buckets.AddRounded(got)
	buckets.Add(want)
	buckets.Add(sizes)
	buckets.Wait()
	const rounding = 1.0 / 256 // of the terms, and then of each addition
	for i := range got {
		if !(math.Abs(float64(got[i]-want[i])) <= float64(g.Size())*rounding*float64(sizes[i])) {
			t.Errorf("sum %d is %g, want about %g", i, got[i], want[i])
			break
		}
	}
	bits, _ := binary.Append(nil, binary.LittleEndian, got)
	if err := g.Agree(map[string]string{"the sums' hash": fmt.Sprintf("%x", sha256.Sum256(bits))}, "the ranks differ", "they must not"); err != nil {
		t.Error(err)
	}
}
