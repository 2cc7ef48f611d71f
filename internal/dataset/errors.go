package dataset

import (
	"fmt"
	"io/fs"

	"github.com/cnn/cnn/internal/quote"
)

// Named puts a file's name before its error, if there is one.
func Named(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, Cause(err))
}

// Cause takes the operation and the path off an error of package os.
func Cause(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one has context worth keeping
		return pathErr.Err
	}
	return err
}

// Skip records why a file is left out.
func Skip(name string, err error) Skipped { return Skipped{File: name, Reason: Cause(err).Error()} }

// MostFailed stops a run on data of which more than half cannot be read.
func MostFailed(failures []Skipped, total int) error {
	if 2*len(failures) <= total {
		return nil
	}
	return &UnreadableError{failures, total}
}

// UnreadableError says that more than half of a set's images cannot be read.
type UnreadableError struct {
	Skipped []Skipped // never empty
	Images  int
}

func (e *UnreadableError) Error() string {
	first := e.Skipped[0]
	return fmt.Sprintf("%d of %s cannot be read; the first is %s: %s", len(e.Skipped), quote.Count(e.Images, "image"), first.File, first.Reason)
}
