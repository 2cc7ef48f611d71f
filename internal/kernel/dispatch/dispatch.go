// Package dispatch picks the micro-kernels that this processor runs.
package dispatch

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/kernel"
)

// Available lists the sets that this processor runs, fastest first. The last is portable Go.
func Available() []*kernel.Set { return append(native(), kernel.Portable()) }

// Best is the fastest available set, or the fastest one no later than what the variable CNN_ISA names.
// With an error it is the portable one.
func Best() (*kernel.Set, error) {
	names := []string{"avx512", "avx2", "neon", "portable"}
	ceiling := strings.ToLower(os.Getenv("CNN_ISA"))
	sets := Available()
	if ceiling != "" && !slices.Contains(names, ceiling) {
		return sets[len(sets)-1], fmt.Errorf("CNN_ISA is %q; use one of %s", ceiling, strings.Join(names, ", "))
	}
	allowed := func(s *kernel.Set) bool { return slices.Index(names, s.Name) >= slices.Index(names, ceiling) }
	return sets[slices.IndexFunc(sets, allowed)], nil
}
