package infer

import (
	"errors"
	"image"
	"testing"

	"github.com/cnn/cnn/nn"
)

func TestANilPictureIsAnImageError(t *testing.T) {
	predictor := must(New(must(nn.Load("../testdata/format1/model.zip"))))
	for _, picture := range []image.Image{nil, (*image.RGBA)(nil), (*image.Gray)(nil)} {
		if _, err := predictor.PredictImage(t.Context(), picture); !errors.As(err, new(ImageError)) {
			t.Errorf("%T gives %v", picture, err)
		}
	}
}
