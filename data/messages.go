package data

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/cnn/cnn/internal/quote"
)

// named puts a file's name before its error, if there is one.
func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, cause(err))
}

// cause takes the operation and the path off an error of package os.
func cause(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one has context worth keeping
		return pathErr.Err
	}
	return err
}

func skip(name string, err error) Skipped { return Skipped{File: name, Reason: cause(err).Error()} }

// quoteSome lists the first few names and counts the rest.
func quoteSome(names []string) string { return quote.Some(names, 10) }

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}

// mostFailed stops a run on data of which more than half cannot be read.
func mostFailed(failures []Skipped, total int) error {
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
	return fmt.Sprintf("%d of %s cannot be read; the first is %s: %s", len(e.Skipped), plural(e.Images, "image"), first.File, first.Reason)
}

var errNotPrepared = errors.New("the data set is not prepared; call its Prepare method first")
