// A decoded value takes tens of bytes, and may take one byte or none in its record. So a record's values
// are counted before any is decoded, which the libraries cannot do.

package registry

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/cnn/cnn/internal/limit"
)

var (
	errManyValues = fmt.Errorf("it holds more than the limit of %d fields and items", limit.RecordValues)
	errDamaged    = errors.New("it is cut short, or does not fit the schema")
)

// counter steps through a payload. Once it has an error, it reads only zeros.
type counter struct {
	rest   []byte
	values int
	err    error
}

func (c *counter) fail(err error) {
	if c.rest = nil; c.err == nil {
		c.err = err
	}
}

// add counts values, and reports whether to go on.
func (c *counter) add(values int) bool {
	if c.values += values; c.values > limit.RecordValues {
		c.fail(errManyValues)
	}
	return c.err == nil
}

func (c *counter) take(size uint64) (taken []byte) {
	if size > uint64(len(c.rest)) {
		c.fail(errDamaged)
		return nil
	}
	taken, c.rest = c.rest[:size], c.rest[size:]
	return taken
}

// varint is the same in both formats.
func (c *counter) varint() uint64 {
	value, size := protowire.ConsumeVarint(c.rest)
	if size < 0 {
		c.fail(errDamaged)
		return 0
	}
	c.rest = c.rest[size:]
	return value
}
