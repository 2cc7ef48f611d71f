package nn

import (
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/limit"
)

func TestWeightsBeyondTheMemoryAreNotDrawn(t *testing.T) {
	_, err := drawn(0)("dense.weight", nil, int(limit.Memory()/8), nil)
	if err == nil || !strings.Contains(err.Error(), "smaller --size") {
		t.Errorf("half of the memory was asked for, and the error is %v", err)
	}
}
