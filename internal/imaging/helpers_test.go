package imaging

import "image"

var tiny = Target{Height: 8, Width: 8, Channels: 3}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// decodeImage gives a file's picture, upright and at full size.
func decodeImage(file []byte) (img image.Image, err error) {
	err = View(file, FullSize, func(pic *Picture) { img = pic.Image() })
	return img, err
}

func fitFile(target Target, file []byte) ([]uint8, error) {
	pixels := make([]uint8, target.Len())
	return pixels, View(file, target, func(pic *Picture) { new(Resizer).Fit(pixels, pic, target) })
}

func fitImage(target Target, img image.Image) ([]uint8, error) {
	pixels := make([]uint8, target.Len())
	return pixels, ViewImage(img, target, func(pic *Picture) { new(Resizer).Fit(pixels, pic, target) })
}

func fitted(target Target, img image.Image) []uint8 { return must(fitImage(target, img)) }

func errorOf[T any](_ T, err error) error { return err }
