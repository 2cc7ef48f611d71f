package kafka

import (
	"fmt"
	"os"
	"path/filepath"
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

func TestWithNoTemporaryFolderTheProcessNamesTheInstance(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	member, err := NewMember("g", "")
	if err != nil || !strings.HasSuffix(member.Instance, fmt.Sprint("-pid", os.Getpid())) {
		t.Errorf("got %+v and %v", member, err)
	}
}
