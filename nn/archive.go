package nn

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"

	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/safetensors"
)

// archive reads the entries of a zip. It keeps the first error, and reads nothing after it.
type archive struct {
	files []*zip.File
	size  int64
	err   error
}

func (a *archive) find(name string) *zip.File {
	for _, file := range a.files {
		if file.Name == name {
			return file
		}
	}
	return nil
}

// read passes an entry to use, if it exists and unpacks to no more than most bytes.
func (a *archive) read(name string, most int64, use func(r io.Reader, size int64) error) {
	file := a.find(name)
	if file == nil || a.err != nil {
		return
	}
	most = min(most, limit.ModelExpansion*a.size)
	if file.UncompressedSize64 > uint64(most) {
		a.err = fmt.Errorf("%s unpacks to %d bytes, over the limit of %d for this file", name, file.UncompressedSize64, most)
		return
	}
	r, err := file.Open()
	if err == nil {
		err = errors.Join(use(r, int64(file.UncompressedSize64)), r.Close())
	}
	if err != nil {
		a.err = fmt.Errorf("%s is damaged: %w", name, err)
	}
}

func (a *archive) bytes(name string, most int64) (content []byte) {
	a.read(name, most, func(r io.Reader, _ int64) (err error) {
		content, err = io.ReadAll(r)
		return err
	})
	return content
}

func (a *archive) tensors(name string, values int64) (tensors map[string]safetensors.Tensor) {
	a.read(name, 4*values+limit.DescriptionBytes, func(r io.Reader, size int64) (err error) {
		tensors, err = safetensors.Read(r, size)
		return err
	})
	return tensors
}
