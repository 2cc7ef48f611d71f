// An inference request's input tensor, from JSON or from binary data.

package web

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gorgonia.org/tensor"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/internal/littleendian"
)

// images holds one of the two kinds of input.
type images struct {
	files  [][]byte
	tensor *tensor.Dense // [N,C,H,W]
}

func (in images) predict(ctx context.Context, predictor *infer.Predictor) ([]infer.Prediction, error) {
	if in.tensor != nil {
		return predictor.PredictTensor(ctx, in.tensor)
	}
	predictions := make([]infer.Prediction, len(in.files))
	for i, result := range predictor.PredictAll(ctx, in.files) {
		if result.Err != nil {
			return nil, fmt.Errorf("image %d: %w", i, result.Err)
		}
		predictions[i] = result.Prediction
	}
	return predictions, nil
}

type inputJSON struct {
	Name       string         `json:"name"`
	Datatype   string         `json:"datatype"`
	Shape      shortList[int] `json:"shape"`
	Parameters struct {
		BinarySize *int64 `json:"binary_data_size"`
	} `json:"parameters"`
	Data json.RawMessage `json:"data"`
}

// read takes the elements from the JSON, or from the size bytes that follow it in the body.
func (in *inputJSON) read(offered []tensorInfo, body io.Reader, size int64) (result images, err error) {
	if err := in.checkInfo(offered); err != nil {
		return result, err
	}
	if err := in.checkSource(size); err != nil {
		return result, err
	}
	count, isBinary := tensor.Shape(in.Shape).TotalSize(), in.Parameters.BinarySize != nil
	var values []float32
	switch {
	case in.Datatype == typeBytes && isBinary:
		result.files, err = binaryFiles(body, size, count)
	case in.Datatype == typeBytes:
		result.files, err = base64Files(in.Data, count)
	case isBinary:
		values, err = binaryValues(body, size, count)
	default:
		values, err = jsonValues(in.Data, count)
	}
	if err == nil && values != nil {
		result.tensor = dense.Wrap(in.Shape, values)
	}
	return result, err
}

func (in *inputJSON) checkInfo(offered []tensorInfo) error {
	i := slices.IndexFunc(offered, func(info tensorInfo) bool { return info.Name == in.Name })
	if i < 0 {
		return errors.New(`the model has no such input; use "image" (BYTES) or "tensor" (FP32)`)
	}
	want, shape := offered[i], in.Shape
	if want.Datatype == typeBytes && len(shape) == 2 && shape[1] == 1 { // as Triton's models that batch take strings
		shape = shape[:1]
	}
	switch {
	case in.Datatype != want.Datatype:
		return fmt.Errorf("its datatype must be %s, not %.20q", want.Datatype, in.Datatype)
	case len(shape) == 0 || !slices.Equal(shape[1:], want.Shape[1:]):
		return fmt.Errorf("its shape must be %v, with the number of images for -1, not %v", want.Shape, in.Shape)
	case shape[0] < 1 || shape[0] > maxUploads:
		return fmt.Errorf("it must hold from 1 to %d images, not %d", maxUploads, shape[0])
	}
	return nil
}

// checkSource sees that the elements are in one place, where size bytes follow the JSON.
func (in *inputJSON) checkSource(size int64) error {
	declared, hasData := in.Parameters.BinarySize, len(in.Data) > 0 && string(in.Data) != "null"
	switch {
	case hasData == (declared != nil):
		return errors.New(`it needs either "data" or the parameter "binary_data_size"`)
	case hasData && size > 0:
		return fmt.Errorf(`it has "data", yet %d bytes follow the JSON`, size)
	case !hasData && *declared != size:
		return fmt.Errorf("its binary_data_size is %d, but %d bytes follow the JSON", *declared, size)
	}
	return nil
}

// checkCount compares the elements that were found with the shape. Readers stop at one too many.
func checkCount(found, want int) error {
	if found > want {
		return fmt.Errorf("its data has more than the %d elements of its shape", want)
	} else if found < want {
		return fmt.Errorf("its data has only %d of the %d elements of its shape", found, want)
	}
	return nil
}

// binaryFiles reads elements that each start with their length. The files share one buffer.
func binaryFiles(body io.Reader, size int64, count int) (files [][]byte, err error) {
	rest := make([]byte, size)
	if _, err := io.ReadFull(body, rest); err != nil {
		return nil, err
	}
	for len(rest) > 0 && len(files) <= count {
		if len(rest) < 4 || int64(binary.LittleEndian.Uint32(rest)) > int64(len(rest)-4) {
			return nil, fmt.Errorf("element %d is cut off; each must start with its length, in 4 bytes, little-endian", len(files))
		}
		end := 4 + int(binary.LittleEndian.Uint32(rest))
		files, rest = append(files, rest[4:end:end]), rest[end:]
	}
	return files, checkCount(len(files), count)
}

// base64Files reads a flat or nested array of strings.
func base64Files(data []byte, count int) (files [][]byte, err error) {
	for tokens := json.NewDecoder(bytes.NewReader(data)); len(files) <= count; {
		token, err := tokens.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if token == json.Delim('[') || token == json.Delim(']') {
			continue
		}
		text, isText := token.(string)
		file, err := base64.StdEncoding.DecodeString(text)
		if !isText || err != nil {
			return nil, fmt.Errorf("element %d is not an image file in base64", len(files))
		}
		files = append(files, file)
	}
	return files, checkCount(len(files), count)
}

func binaryValues(body io.Reader, size int64, count int) ([]float32, error) {
	if size != 4*int64(count) {
		return nil, fmt.Errorf("its shape needs %d bytes of binary data, not %d", 4*int64(count), size)
	}
	values := make([]float32, count)
	if err := littleendian.Read(body, values); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(values, func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }); i >= 0 {
		return nil, fmt.Errorf("element %d is %v, where a finite number is needed", i, values[i])
	}
	return values, nil
}

// jsonValues reads a flat or nested array of numbers, without the allocation for each that a decoder's tokens take.
func jsonValues(data []byte, count int) (values []float32, err error) {
	for field := range bytes.FieldsFuncSeq(data, func(r rune) bool { return strings.ContainsRune("[], \t\r\n", r) }) {
		value, err := strconv.ParseFloat(string(field), 32)
		if err != nil {
			return nil, fmt.Errorf("element %d is %.30s, where a number that fits FP32 is needed", len(values), field)
		}
		if values = append(values, float32(value)); len(values) > count {
			break
		}
	}
	return values, checkCount(len(values), count)
}
