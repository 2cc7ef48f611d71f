// Where the coefficients of a few neighbouring MCUs go.

package jpeg

import (
	"github.com/cnn/cnn/internal/imaging/scratch"
	"github.com/cnn/cnn/internal/kernel"
)

// chunkMCUs are decoded and then transformed, while their coefficients are in the first-level cache.
const chunkMCUs = 2 * kernel.IDCTBlocks

type chunk struct {
	units        []unit
	coefficients []int16      // [rows of blocks in an MCU, groups]
	blocks       []placedUnit // [chunkMCUs, units], which spares the hottest loop its arithmetic
}

type placedUnit struct {
	coding
	block *block
}

// reset aims a scan's units at the chunk's own coefficients.
func (c *chunk) reset(s *scan, outputs *[mostComponents]output) {
	c.units = append(c.units[:0], s.units...)
	c.coefficients = scratch.Zeros(c.coefficients, len(c.units)*chunkMCUs*64+len(block{}))
	rest := c.coefficients
	for i := range c.units {
		u := &c.units[i]
		u.coefficients, u.groupLength = rest, outputs[u.component].groupLength
		if u.x == u.across-1 {
			rest = rest[u.across*chunkMCUs*u.groupLength/kernel.IDCTBlocks:]
		}
	}
	c.blocks = c.blocks[:0]
	for mcu := range min(chunkMCUs, s.across) {
		for i := range c.units {
			c.blocks = append(c.blocks, placedUnit{c.units[i].coding, c.units[i].block(mcu)})
		}
	}
}

// moveTo aims the units at what a progressive file keeps, from MCU (x, y) on. The coefficients of a
// scan that is read only to see that it is whole stay in the chunk.
func (c *chunk) moveTo(s *scan, outputs *[mostComponents]output, x, y int) {
	for i := range c.units {
		u := &c.units[i]
		out := &outputs[u.component]
		group := (y*u.down+u.y)*out.groups + x*u.across/kernel.IDCTBlocks
		if u.nonzero = out.nonzero[group*kernel.IDCTBlocks:]; s.isWanted() {
			u.coefficients = out.coefficients[group*u.groupLength:]
		}
	}
}

// transform turns so many MCUs, from (x, y) on, into samples.
func (c *chunk) transform(kernels *kernel.Set, outputs *[mostComponents]output, x, y, count int) {
	for i := range c.units {
		if u := &c.units[i]; u.x == 0 {
			coefficients := u.coefficients[:divideUp(count*u.across, kernel.IDCTBlocks)*u.groupLength]
			outputs[u.component].transform(kernels, coefficients, x*u.across/kernel.IDCTBlocks, y*u.down+u.y)
		}
	}
}
