package data

import (
	"errors"

	"github.com/cnn/cnn/internal/dataset"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/internal/setting"
)

// Skipped is a file that could not be used.
type Skipped struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

func skippedOf(list []dataset.Skipped) (skipped []Skipped) {
	for _, s := range list {
		skipped = append(skipped, Skipped(s))
	}
	return skipped
}

// UnreadableError says that more than half of a set's images cannot be read.
type UnreadableError struct {
	Skipped []Skipped // never empty
	Images  int
	message string
}

func (e *UnreadableError) Error() string { return e.message }

// publicError gives an error that callers may look for a type that they can name.
func publicError(err error) error {
	if unreadable, ok := errors.AsType[*dataset.UnreadableError](err); ok {
		return &UnreadableError{skippedOf(unreadable.Skipped), unreadable.Images, err.Error()}
	}
	return err
}

// The settings that errors point to.
const excludeSetting, groupBySetting setting.Name = "exclude", "group-by"

var errNotPrepared = errors.New("the data set is not prepared; call its Prepare method first")

// quoteSome lists the first few names and counts the rest.
func quoteSome(names []string) string { return quote.Some(names, 10) }
