package cpu

import (
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

func TestTheCasesReachEveryAlgorithm(t *testing.T) {
	for _, set := range append(dispatch.Available(), kernel.AVX512.Twin()) {
		var used []string
		for _, c := range backendtest.Cases {
			b := backendtest.Build(1, c.In)
			c.Layers(b)
			for _, s := range must(newTraining(b.Graph, plan.Target{Batch: c.Images, Threads: 2, Kernels: set})).steps {
				used = append(used, s.Pass+" "+s.Algorithm)
			}
		}
		for _, want := range [][2]string{
			{"forward Winograd", ",3)"}, {"backward Winograd", ",3)"}, {"backward Winograd", ",3) weight gradient"},
			{"forward Winograd", ",5)"}, {"backward Winograd", ",5)"}, {"backward Winograd", ",5) weight gradient"},
			{"forward Winograd", ",2)"}, {"forward Winograd", ",4)"}, {"backward Winograd", ",4) weight gradient"},
			{"backward", "transform tiles"}, {"forward", "depthwise"}, {"backward", "direct"}, {"backward", "direct weight gradient"},
		} {
			if !slices.ContainsFunc(used, func(s string) bool { return strings.HasPrefix(s, want[0]) && strings.HasSuffix(s, want[1]) }) {
				t.Errorf("no case uses %v on %s", want, set.Name)
			}
		}
	}
}
