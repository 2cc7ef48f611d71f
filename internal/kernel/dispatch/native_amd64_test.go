package dispatch

import (
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/cnn/cnn/internal/kernel"
)

// The features are pretended, and no routine is run.
func TestFeaturesPickTheSetAndItsPrecisions(t *testing.T) {
	t.Setenv("CNN_ISA", "")
	x86, actual := &cpu.X86, cpu.X86
	defer func() { cpu.X86 = actual }()
	for _, c := range []struct {
		want                     string
		avx2, avx512, vnni, bf16 bool
	}{
		{want: "portable"},
		{want: "avx2", avx2: true},
		{want: "avx2", avx2: true, vnni: true},
		{want: "avx512", avx2: true, avx512: true},
		{want: "avx512", avx2: true, avx512: true, vnni: true},
		{want: "avx512", avx2: true, avx512: true, vnni: true, bf16: true},
	} {
		x86.HasAVX2, x86.HasFMA, x86.HasAVX512VNNI, x86.HasAVX512BF16 = c.avx2, c.avx2, c.vnni, c.bf16
		x86.HasAVXVNNI = c.vnni && !c.avx512
		x86.HasAVX512F, x86.HasAVX512DQ, x86.HasAVX512VL, x86.HasAVX512BW = c.avx512, c.avx512, c.avx512, c.avx512
		best, err := Best()
		if err != nil || best.Name != c.want {
			t.Fatalf("%+v gives %s, %v", c, best.Name, err)
		}
		for _, set := range []*kernel.Set{best, best.Twin()} {
			grouped := c.want == "avx2" && !c.vnni
			if set.GroupsBytes() != grouped {
				t.Errorf("%+v: %s groups bytes: %t", c, set.Name, !grouped)
			}
			if set.Has(kernel.Int8) != (c.vnni || grouped) || set.Has(kernel.BFloat16) != c.bf16 || set.HasPairs() != c.avx512 {
				t.Errorf("%+v: %s has int8 %t, bfloat16 %t and pairs %t", c, set.Name, set.Has(kernel.Int8), set.Has(kernel.BFloat16), set.HasPairs())
			}
		}
	}
}
