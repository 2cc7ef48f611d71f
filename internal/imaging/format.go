package imaging

import (
	"errors"
	"image"
	"sync"

	"github.com/cnn/cnn/internal/limit"
)

// formats are tried in order. A file of none of them is left to [registeredFormats].
var formats = []*format{
	&jpegFormat,
	&pngFormat,
	&tiffFormat,
	&heifFormat,
}

// A format is a kind of image file.
type format struct {
	magics     []string // how such a file begins; "?" stands for any byte
	newDecoder func() decoder
	idle       sync.Pool // of *openFile
}

// A decoder reads one file at a time, and is then used again, so it may keep its buffers.
// Each file's calls come in this order. The target is turned as the picture is stored.
type decoder interface {
	// readHeader names the format in its result even if it fails.
	readHeader(file []byte) (header, error)
	// memory estimates the bytes that decode holds at once.
	memory(file []byte, h header, target Target) int64
	// decode gives the picture, not yet upright, in memory that may be the decoder's. Its errors are
	// for the user: see [explainDecoding].
	decode(file []byte, h header, target Target) (Picture, error)
}

// header is what a file tells ahead of its pixels.
type header struct {
	image.Config // the size is as stored
	format       string
	orientation  orientation
}

func formatOf(file []byte) *format {
	for _, f := range formats {
		for _, magic := range f.magics {
			if hasMagic(file, magic) {
				return f
			}
		}
	}
	return &registeredFormats
}

func hasMagic(file []byte, magic string) bool {
	for i := range len(magic) {
		if i == len(file) || magic[i] != file[i] && magic[i] != '?' {
			return false
		}
	}
	return true
}

// openFile is a file whose header is read. It has room for the picture, so that a small one costs no allocation.
type openFile struct {
	header
	file    []byte
	decoder decoder
	picture Picture
	held    int64 // bytes that the decoder may have kept
	pool    *sync.Pool
}

// open refuses a file that is no picture, or beyond the limits.
func open(file []byte) (_ *openFile, err error) {
	switch {
	case len(file) == 0:
		return nil, errors.New("the file is empty")
	case len(file) > limit.ImageBytes:
		return nil, limit.ErrImageBytes
	}
	kind := formatOf(file)
	f, ok := kind.idle.Get().(*openFile)
	if !ok {
		f = &openFile{decoder: kind.newDecoder(), pool: &kind.idle}
	}
	f.file = file
	if f.header, err = f.decoder.readHeader(file); err != nil {
		return nil, explainDecoding(f.format, err)
	}
	return f, limit.CheckImageSize(f.Width, f.Height)
}

// memoryFor estimates the bytes that are held at once while the file is decoded and resized.
func (f *openFile) memoryFor(target Target) int64 {
	f.held = f.decoder.memory(f.file, f.header, target)
	return f.held + memoryToResize(f.Config, target)
}

// close keeps the decoder for another file, unless it is too large to lie idle outside the budget.
func (f *openFile) close() {
	if f.held+int64(len(f.file)) <= decoding().together/4 {
		*f = openFile{decoder: f.decoder, pool: f.pool}
		f.pool.Put(f)
	}
}
