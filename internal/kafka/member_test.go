package kafka

import (
	"strings"
	"testing"
)

func TestInstancesTakeTheFirstFreeSlot(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	claim := func(suffix string) *Member {
		member, err := NewMember("g", "")
		if err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(member.Instance, suffix) {
			t.Errorf("got %s, want slot %s", member.Instance, suffix)
		}
		t.Cleanup(func() { _ = member.lock.Close() })
		return member
	}
	first := claim("-0")
	claim("-1")
	if err := first.lock.Close(); err != nil {
		t.Fatal(err)
	}
	claim("-0")
}
