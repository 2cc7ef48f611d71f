package setting

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestOnlyTheCommandReadsFlags(t *testing.T) {
	inner := Errorf("%s %d would fit", Name("batch"), 8)
	err := fmt.Errorf("batch.png: %w", Errorf("%w; %w; leave out %s", errors.Join(inner, inner), fs.ErrNotExist, Name("resume")))
	if want := "batch.png: batch 8 would fit\nbatch 8 would fit; file does not exist; leave out resume"; err.Error() != want {
		t.Errorf("a Go caller reads %q", err)
	}
	if want := "batch.png: --batch 8 would fit\n--batch 8 would fit; file does not exist; leave out --resume"; WithFlags(err) != want {
		t.Errorf("the command prints %q", WithFlags(err))
	}
	if !errors.Is(err, fs.ErrNotExist) {
		t.Error("the cause is lost")
	}
}
