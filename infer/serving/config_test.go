package serving

import (
	"math"
	"strings"
	"testing"
)

func TestAServiceWithAWrongSettingTakesNoModel(t *testing.T) {
	for want, config := range map[string]Config{
		`min-confidence "80"`: {MinConfidence: 80}, `min-confidence "NaN"`: {MinConfidence: float32(math.NaN())},
		`top "-1"`: {Top: -1}, `top "100000"`: {Top: 100_000}, `precision "fp16"`: {Precision: "fp16"},
	} {
		service := New(config)
		for _, err := range []error{config.Validate(), service.Set(t.Context(), "pets", nil), service.Follow(t.Context(), t.TempDir())} {
			if err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got the error %v, want one about %s", err, want)
			}
		}
	}
}
