package limit

import (
	"errors"
	"fmt"
)

// ErrImageBytes refuses a file of more than [ImageBytes].
var ErrImageBytes = fmt.Errorf("the file is over the limit of %d MiB for an image", ImageBytes>>20)

// CheckImageSize refuses a picture that is empty or over the limits.
func CheckImageSize(width, height int) error {
	switch {
	case width < 1 || height < 1:
		return errors.New("the picture has no pixels")
	case max(width, height) > ImageSide || int64(width)*int64(height) > ImagePixels:
		return fmt.Errorf("the picture is %d by %d pixels, over the limit of %d megapixels and %d a side; scale it down",
			width, height, ImagePixels/1_000_000, ImageSide)
	}
	return nil
}
