package png

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/adler32"
	"io"

	"github.com/klauspost/compress/flate"

	"github.com/cnn/cnn/internal/imaging/scratch"
	"github.com/cnn/cnn/internal/kernel"
)

// rowReader inflates and unfilters one row at a time. It reads zlib's framing itself, since package zlib
// allocates for each stream.
type rowReader struct {
	kernels    *kernel.Set
	chunks     pixelChunks
	compressed *bufio.Reader
	inflater   io.Reader
	checksum   hash.Hash32
	filtered   []byte // a filter's number, then the row
	rows       kernel.Unfilter
}

func newRowReader(kernels *kernel.Set) rowReader {
	compressed := bufio.NewReader(nil)
	return rowReader{kernels: kernels, compressed: compressed, inflater: flate.NewReader(compressed), checksum: adler32.New()}
}

// open starts on a file's chunks of pixels.
func (r *rowReader) open(chunks []byte) error {
	r.chunks = pixelChunks{rest: chunks}
	r.compressed.Reset(&r.chunks)
	r.checksum.Reset()
	start, err := r.compressed.Peek(2)
	if err != nil {
		return explain(err)
	}
	const deflate, hasDictionary = 8, 0x20
	if start[0]&0x8f != deflate || start[1]&hasDictionary != 0 || binary.BigEndian.Uint16(start)%31 != 0 {
		return errors.New("its pixels do not begin as a zlib stream")
	}
	_, _ = r.compressed.Discard(len(start))
	return r.inflater.(flate.Resetter).Reset(r.compressed, nil)
}

// startPass readies the reader for rows of one size, with zeros above the first.
func (r *rowReader) startPass(rowBytes, pixelBytes int) {
	padded := rowBytes + kernel.UnfilterSlack
	r.filtered = scratch.Resize(r.filtered, 1+padded)
	r.rows = kernel.Unfilter{
		Out: scratch.Resize(r.rows.Out, padded), In: r.filtered[1:], Above: scratch.Resize(r.rows.Above, padded), Bytes: rowBytes, Pixel: pixelBytes,
	}
	clear(r.rows.Out)
}

// next gives a row's stored bytes, which are valid until the next call and must not be changed.
func (r *rowReader) next() ([]byte, error) {
	filtered := r.filtered[:1+r.rows.Bytes]
	if _, err := io.ReadFull(r.inflater, filtered); err != nil {
		return nil, explain(err)
	}
	_, _ = r.checksum.Write(filtered)
	filter := kernel.RowFilter(filtered[0])
	if filter >= kernel.RowFilters {
		return nil, fmt.Errorf("a row has the unknown filter %d", filter)
	}
	r.rows.Out, r.rows.Above = r.rows.Above, r.rows.Out
	r.kernels.UnfilterRow(filter, &r.rows)
	return r.rows.Out[:r.rows.Bytes], nil
}

// verify checks what follows the last row, as far as the file has it.
func (r *rowReader) verify() error {
	surplus, err := r.inflater.Read(r.filtered[:1])
	if surplus > 0 {
		return errors.New("it has more pixels than its size allows")
	}
	if errors.Is(err, io.EOF) {
		var stored []byte
		if stored, err = r.compressed.Peek(4); err == nil && binary.BigEndian.Uint32(stored) != r.checksum.Sum32() {
			return errChecksum
		}
	}
	if err = explain(err); errors.Is(err, ErrCutOff) {
		return nil
	}
	return err
}

func explain(err error) error {
	switch {
	case err == nil || errors.Is(err, errChecksum):
		return err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return ErrCutOff
	}
	return fmt.Errorf("its compressed pixels are damaged: %w", err)
}
