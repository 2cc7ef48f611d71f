package dataset

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"

	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/limit"
)

// file is a tree's entry. Its path is below the root, with slashes.
type file struct {
	path string
	open func() (io.ReadCloser, error)
}

var errTooManyEntries = fmt.Errorf("it has more than the limit of %d entries", limit.DataEntries)

// ReadFile reads an image file, and refuses one that is over the size limit.
func ReadFile(path string) ([]byte, error) {
	return ReadInto(nil, func() (io.ReadCloser, error) { return os.Open(path) })
}

func (f file) read() ([]byte, error) { return ReadInto(nil, f.open) }

// ReadInto is [ReadFile] for an [Entry.Open]. It overwrites buffer if that has room.
func ReadInto(buffer []byte, open func() (io.ReadCloser, error)) ([]byte, error) {
	r, err := open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	size := sizeOf(r)
	if size > limit.ImageBytes {
		return nil, limit.ErrImageBytes
	}
	content := bytes.NewBuffer(buffer[:0])
	content.Grow(int(size) + bytes.MinRead)
	size, err = content.ReadFrom(io.LimitReader(r, limit.ImageBytes+1))
	if size > limit.ImageBytes {
		return nil, limit.ErrImageBytes
	}
	return content.Bytes(), err
}

// sizeOf is the size of an open file, or 0 if it does not tell.
func sizeOf(r io.Reader) int64 {
	switch r := r.(type) {
	case interface{ Size() int64 }:
		return r.Size()
	case fs.File:
		if info, err := r.Stat(); err == nil {
			return max(info.Size(), 0)
		}
	}
	return 0
}

func hasImageExtension(name string) bool {
	return hasSuffix(name, ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".btf",
		".pbm", ".pgm", ".ppm", ".pnm", ".heic", ".heif", ".hif", ".avif")
}

// isImage goes by the name where that promises an image, so that a broken one is reported, and
// otherwise by the header, so that other files pass in silence.
func (f file) isImage() bool {
	if hasImageExtension(f.path) {
		return true
	}
	r, err := f.open()
	if err != nil {
		return false
	}
	defer func() { _ = r.Close() }()
	return imaging.HasImageHeader(r)
}

var errTableTooLarge = fmt.Errorf("it unpacks to more than the limit of %d GiB; store the images as files in class folders",
	(limit.TableBytes+1)>>30)

// stream calls use with a table's content, unpacked if its name ends in .gz.
func (f file) stream(ctx context.Context, use func(io.Reader) error) error {
	raw, err := f.open()
	if err != nil {
		return err
	}
	defer func() { _ = raw.Close() }()
	if sizeOf(raw) > limit.TableBytes {
		return errTableTooLarge
	}
	var r io.Reader = raw
	if hasSuffix(f.path, ".gz") {
		if r, err = gzip.NewReader(bufio.NewReaderSize(raw, 1<<16)); err != nil {
			return fmt.Errorf("its name ends in .gz, but it cannot be unpacked: %w", err)
		}
	}
	return use(&tableReader{ctx: ctx, r: r})
}

// tableReader stops when its context ends or the size limit is passed.
type tableReader struct {
	ctx   context.Context
	r     io.Reader
	bytes int64
}

func (t *tableReader) Read(p []byte) (int, error) {
	if err := t.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := t.r.Read(p)
	if t.bytes += int64(n); t.bytes > limit.TableBytes {
		return 0, errTableTooLarge
	}
	return n, err
}
