package dataset

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/cnn/cnn/internal/expect"
)

// tarOf holds a folder, files of many sizes, the odd entry, and one more file.
func tarOf(t *testing.T, format tar.Format, odd tar.Header) []byte {
	t.Helper()
	headers := []tar.Header{{Name: "a/", Typeflag: tar.TypeDir}}
	for _, size := range []int64{0, 1, 511, 512, 513, 70_000, 3} {
		headers = append(headers, tar.Header{Name: fmt.Sprint("a/", size), Size: size})
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, header := range append(headers, odd, tar.Header{Name: "last", Size: 600}) {
		if header.Format, header.ModTime = format, time.Unix(1e9, 0); format == tar.FormatPAX {
			header.ModTime = time.Unix(1e9, 25e7) // A fraction needs a record.
		}
		expect.NoError(t, w.WriteHeader(&header))
		_, err := w.Write(bytes.Repeat([]byte{0xff}, int(header.Size)))
		expect.NoError(t, err)
	}
	expect.NoError(t, w.Close())
	return archive.Bytes()
}

// entriesOf gives each entry's name, type and place, and whether the listing ended well.
func entriesOf(next func() (*tar.Header, error), source io.Seeker) (entries []string) {
	for {
		header, err := next()
		if err != nil {
			return append(entries, fmt.Sprint(errors.Is(err, io.EOF)))
		}
		offset, _ := source.Seek(0, io.SeekCurrent)
		entries = append(entries, fmt.Sprint(header.Name, header.Typeflag, header.Size, offset))
	}
}

func TestTarsAreListedAsPackageTarListsThem(t *testing.T) {
	for _, format := range []tar.Format{tar.FormatUSTAR, tar.FormatPAX, tar.FormatGNU} {
		for _, odd := range []tar.Header{
			{Name: "plain", Size: 5}, {Name: strings.Repeat("deep/", 25) + "file", Size: 5}, {Name: "link", Typeflag: tar.TypeSymlink, Linkname: "a/1"},
		} {
			whole := tarOf(t, format, odd)
			archives := [][]byte{whole}
			for at := 0; at < len(whole); at += 389 { // cut off, or with a damaged byte
				damaged := bytes.Clone(whole)
				damaged[at] ^= 0x80
				archives = append(archives, whole[:at], damaged)
			}
			for i, archive := range archives {
				plain := bytes.NewReader(archive)
				lister := &tarLister{source: newBufferedSeeker(bytes.NewReader(archive), int64(len(archive)))}
				expect.Equal(t, fmt.Sprint(format, " ", odd.Name, " ", i), entriesOf(lister.Next, lister.source), entriesOf(tar.NewReader(plain).Next, plain))
			}
		}
	}
}

func TestOrdinaryTarEntriesDoNotNeedPackageTar(t *testing.T) {
	for _, format := range []tar.Format{tar.FormatUSTAR, tar.FormatPAX, tar.FormatGNU} {
		archive := tarOf(t, format, tar.Header{Name: "plain"})
		lister := &tarLister{source: newBufferedSeeker(bytes.NewReader(archive), int64(len(archive)))}
		for range 10 {
			_, err := lister.Next()
			expect.NoError(t, err)
		}
		expect.Equal(t, format.String(), lister.rest == nil, true)
	}
}
