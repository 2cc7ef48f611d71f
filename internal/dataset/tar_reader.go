package dataset

import (
	"archive/tar"
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"strconv"
)

// Package tar takes some microseconds to check and convert each header, which is most of the time to list
// a million small files. So ordinary entries are read here, and it takes over at the first that is not.

const tarBlock = 512

// tarLister gives the entries of a plain tar file, and leaves its source at the start of each one's content.
type tarLister struct {
	source *bufferedSeeker
	next   int64       // where the next entry begins
	header tar.Header  // the latest ordinary one: only its name, type and size
	rest   *tar.Reader // nil while all entries have been ordinary
}

func (l *tarLister) Next() (*tar.Header, error) {
	if l.rest == nil {
		if _, err := l.source.Seek(l.next, io.SeekStart); err != nil {
			return nil, err
		}
		blocks, _ := l.source.buffer.Peek(3 * tarBlock) // Package tar will meet any error again.
		if length := l.readOrdinary(blocks); length > 0 {
			start := l.next + length
			if l.next = start + (l.header.Size+tarBlock-1)&^(tarBlock-1); l.next <= l.source.file.Size() {
				_, err := l.source.Seek(start, io.SeekStart)
				return &l.header, err
			}
		}
		l.rest = tar.NewReader(l.source)
	}
	return l.rest.Next()
}

// readOrdinary takes the header of a file or a folder, which a PAX block of times may precede. It gives
// their length in bytes, or 0 for anything else.
func (l *tarLister) readOrdinary(blocks []byte) (length int64) {
	if len(blocks) < 3*tarBlock || !parseTarHeader(&l.header, blocks) {
		return 0
	}
	length = tarBlock
	if size := l.header.Size; l.header.Typeflag == tar.TypeXHeader {
		if size == 0 || size > tarBlock || !onlyTimes(blocks[tarBlock:][:size]) || !parseTarHeader(&l.header, blocks[2*tarBlock:]) {
			return 0
		}
		length = 3 * tarBlock
	}
	if l.header.Typeflag == tar.TypeReg || l.header.Typeflag == tar.TypeDir && l.header.Size == 0 {
		return length
	}
	return 0
}

// parseTarHeader reads a sound block in the POSIX or the GNU format.
func parseTarHeader(header *tar.Header, block []byte) bool {
	const posix, gnu = "ustar\x0000", "ustar  \x00"
	name, size, checksum, kind, magic, prefix := block[:100], block[124:136], block[148:156], block[156], block[257:265], block[345:500]
	if string(magic) != posix && (string(magic) != gnu || prefix[0] != 0) || block[508] != 0 { // The last marks star's format.
		return false
	}
	const blanks = 8 * ' ' // The checksum counts its own bytes as these.
	header.Typeflag, header.Size, header.Name = kind, octal(size), ""
	if header.Size < 0 || octal(checksum) != sumOfBytes(block[:tarBlock])-sumOfBytes(checksum)+blanks {
		return false
	}
	if kind != tar.TypeXHeader {
		if header.Name = string(untilNUL(name)); prefix[0] != 0 {
			header.Name = string(untilNUL(prefix)) + "/" + header.Name
		}
	}
	return true
}

func untilNUL(field []byte) []byte {
	text, _, _ := bytes.Cut(field, []byte{0})
	return text
}

// octal is negative for a field that holds no such number.
func octal(field []byte) int64 {
	number, err := strconv.ParseUint(string(bytes.Trim(field, " \x00")), 8, 63)
	if err != nil {
		return math.MinInt64
	}
	return int64(number)
}

// sumOfBytes adds eight at a time, in four lanes of 16 bits. It takes up to a block of whole words.
func sumOfBytes(words []byte) int64 {
	const evenBytes = 0x00ff00ff00ff00ff
	var lanes uint64
	for ; len(words) >= 8; words = words[8:] {
		word := binary.LittleEndian.Uint64(words)
		lanes += word&evenBytes + word>>8&evenBytes
	}
	return int64(lanes&0xffff + lanes>>16&0xffff + lanes>>32&0xffff + lanes>>48)
}

// onlyTimes reports whether PAX records, each "LENGTH KEY=VALUE\n", all give times.
func onlyTimes(records []byte) bool {
	for record := range bytes.Lines(records) {
		length, entry, _ := bytes.Cut(record, []byte(" "))
		key, _, _ := bytes.Cut(entry, []byte("="))
		if name := string(key); name != "mtime" && name != "atime" && name != "ctime" || string(length) != strconv.Itoa(len(record)) {
			return false
		}
	}
	return true
}

// bufferedSeeker reads a file through a buffer, which a short skip ahead keeps.
type bufferedSeeker struct {
	file   *io.SectionReader
	buffer *bufio.Reader
}

func newBufferedSeeker(file io.ReaderAt, size int64) *bufferedSeeker {
	whole := io.NewSectionReader(file, 0, size)
	return &bufferedSeeker{whole, bufio.NewReaderSize(whole, 64<<10)}
}

func (b *bufferedSeeker) Read(p []byte) (int, error) { return b.buffer.Read(p) }

func (b *bufferedSeeker) Seek(offset int64, whence int) (int64, error) {
	filled, _ := b.file.Seek(0, io.SeekCurrent) // That cannot fail.
	here := filled - int64(b.buffer.Buffered())
	offset += [...]int64{io.SeekStart: 0, io.SeekCurrent: here, io.SeekEnd: b.file.Size()}[whence]
	if here <= offset && offset <= filled {
		_, err := b.buffer.Discard(int(offset - here))
		return offset, err
	}
	b.buffer.Reset(b.file)
	return b.file.Seek(offset, io.SeekStart)
}
