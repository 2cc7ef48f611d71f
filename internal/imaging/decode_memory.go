package imaging

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/cnn/cnn/internal/limit"
)

// decodingBudget shares memory among the pictures that are being decoded.
type decodingBudget struct {
	inUse    *semaphore.Weighted
	together int64 // bytes for all; a picture that needs more is decoded alone
	most     int64 // bytes for one
}

func newDecodingBudget(most int64) *decodingBudget {
	together := min(256<<20, most/2)
	return &decodingBudget{semaphore.NewWeighted(together), together, most}
}

// decoding is the whole process's budget.
var decoding = sync.OnceValue(func() *decodingBudget { return newDecodingBudget(limit.DecodeBytes()) })

// reserve waits until so many bytes are free, and then does the work.
func (b *decodingBudget) reserve(need int64, header image.Config, work func() error) error {
	if need > b.most {
		return fmt.Errorf("decoding this picture of %d by %d pixels would take %d MiB of memory, over the limit of %d MiB; "+
			"scale it down, or give the program more memory (GOMEMLIMIT)", header.Width, header.Height, need>>20, b.most>>20)
	}
	share := min(need, b.together)
	if err := b.inUse.Acquire(context.Background(), share); err != nil {
		return err
	}
	defer b.inUse.Release(share)
	if share == b.together {
		defer runtime.GC() // Or the next such picture would be allocated beside this one's garbage.
	}
	return work()
}

// memoryToResize estimates the bytes that resizing a picture for target holds at once.
func memoryToResize(header image.Config, target Target) int64 {
	// A picture that shrinks little is converted whole, and so is one in CMYK. The first pass of any resize keeps one side.
	const wholeCopies, firstPass, rgb = 11, 4, 3
	width, height := int64(header.Width), int64(header.Height)
	if area := int64(target.Width) * int64(target.Height); width*height < shortcutRatio*area {
		return wholeCopies * width * height
	}
	need := firstPass * max(width, height) * int64(max(target.Width, target.Height))
	if header.ColorModel == color.CMYKModel {
		scale := int64(target.reduction(header.Width, header.Height))
		need += rgb * (width / scale) * (height / scale)
	}
	return need
}
