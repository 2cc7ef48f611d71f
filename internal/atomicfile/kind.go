package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// ErrForeign is the cause of a refusal to replace a file that this program did not write.
var ErrForeign = errors.New("choose another name, or move that file away")

// Kind is a sort of file that is written where the user says. It replaces only a file of its own
// kind, or an empty one such as mktemp leaves.
type Kind struct {
	Name      string // with its article: "a model zip"
	Recognise func(content *io.SectionReader) bool
}

// Write is the package's [Write], unless path holds something else. It looks once fill has
// finished, since the file may have appeared meanwhile.
func (k Kind) Write(path string, fill func(io.Writer) error) error {
	return Write(path, func(w io.Writer) error {
		if err := fill(w); err != nil {
			return err
		}
		return k.mayReplace(path)
	})
}

// Check reports why [Kind.Write] could not write to path, and changes nothing.
func (k Kind) Check(path string) error {
	if err := Check(path); err != nil {
		return err
	}
	if err := k.mayReplace(path); err != nil {
		return describe(path, err)
	}
	return nil
}

func (k Kind) mayReplace(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("it exists and cannot be read (%w); %w", errors.Unwrap(err), ErrForeign)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err == nil && info.Size() > 0 && !k.Recognise(io.NewSectionReader(file, 0, info.Size())) {
		return fmt.Errorf("it exists and is not %s that cnn wrote; %w", k.Name, ErrForeign)
	}
	return err
}

// Head gives up to n bytes from the start of a file's content.
func Head(content io.Reader, n int64) []byte {
	head, _ := io.ReadAll(io.LimitReader(content, n))
	return head
}
