package dataset

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"testing"
	"testing/iotest"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func TestARegularFileIsReadWholeIntoAnyBuffer(t *testing.T) {
	var buffer []byte
	for _, size := range []int{1, 70000, 0, 512, 3} {
		content := bytes.Repeat([]byte{byte(size), 1, 2}, size)[:size]
		name := datatest.WriteFile(t, "file", content)
		r, err := openRegular(name)
		expect.NoError(t, err)
		expect.NoError(t, errors.Join(iotest.TestReader(r, content), r.Close()))

		buffer, err = ReadInto(buffer, func() (io.ReadCloser, error) { return openRegular(name) })
		expect.NoError(t, err)
		expect.Equal(t, "the content", string(buffer), string(content))
	}
}

func TestARegularFileMayChangeAfterItIsListed(t *testing.T) {
	name := datatest.WriteFile(t, "file", []byte("short"))
	got, err := ReadInto(nil, func() (io.ReadCloser, error) {
		r, err := openRegular(name)
		return r, errors.Join(err, os.WriteFile(name, []byte("somewhat longer"), 0o600))
	})
	expect.NoError(t, errors.Join(err, os.Remove(name)))
	expect.Equal(t, "the content", string(got), "somewhat longer")
	if _, err := openRegular(name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("opening a deleted file gave %v", err)
	}
}
