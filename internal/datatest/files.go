package datatest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

// Files is a folder's content by path. A path that ends in a slash is an empty folder.
type Files map[string][]byte

// Pictures gives each path a different picture.
func Pictures(paths ...string) Files {
	content := Files{}
	for i, path := range paths {
		content[path] = JPEG(Scene(i, 16, 16))
	}
	return content
}

// Write puts the files in a temporary folder, and returns its path.
func (f Files) Write(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	for path, content := range f {
		folder, name := filepath.Split(root + "/" + path)
		expect.NoError(t, os.MkdirAll(folder, 0o700))
		if name != "" {
			expect.NoError(t, os.WriteFile(folder+name, content, 0o600))
		}
	}
	return root
}

// And adds more files.
func (f Files) And(more Files) Files {
	maps.Copy(f, more)
	return f
}

// Zip packs the files.
func (f Files) Zip() []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for path, content := range f {
		must(must(w.Create(path)).Write(content))
	}
	must(0, w.Close())
	return archive.Bytes()
}

// Tar packs the files, and then headers with no content.
func (f Files) Tar(more ...*tar.Header) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for path, content := range f {
		must(0, w.WriteHeader(&tar.Header{Name: "./" + path, Size: int64(len(content))}))
		must(w.Write(content))
	}
	for _, header := range more {
		must(0, w.WriteHeader(header))
	}
	_ = w.Close() // A header may promise content that does not follow.
	return archive.Bytes()
}

// Gzipped compresses content.
func Gzipped(content []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(content))
	must(0, w.Close())
	return packed.Bytes()
}

// WriteFile puts one file in a temporary folder, and returns its path.
func WriteFile(t testing.TB, name string, content []byte) string {
	return filepath.Join(Files{name: content}.Write(t), name)
}

// IDX makes an IDX file of bytes.
func IDX(shape []uint32, content ...uint8) []byte {
	header := must(binary.Append([]byte{0, 0, 8, byte(len(shape))}, binary.BigEndian, shape))
	return append(header, content...)
}

// IDXLabels makes an IDX file of labels.
func IDXLabels(labels ...uint8) []byte { return IDX([]uint32{uint32(len(labels))}, labels...) }

// IDXImages holds 2x3 images whose pixels count up from 0.
func IDXImages(count uint32) []byte {
	file := IDX([]uint32{count, 2, 3})
	for i := range 6 * count {
		file = append(file, uint8(i))
	}
	return file
}
