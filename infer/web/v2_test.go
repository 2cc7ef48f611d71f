package web

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/nn"
)

// inferCall sends JSON to the model "pets", with any binary data after it.
func inferCall(text string, binaries ...[]byte) call {
	c := call{method: "POST", url: "http://localhost/v2/models/pets/infer", body: append([]byte(text), slices.Concat(binaries...)...)}
	if binaries != nil {
		c.headers = map[string]string{jsonLengthHeader: strconv.Itoa(len(text))}
	}
	return c
}

// inputCall sends one input, with binary data if there is any.
func inputCall(name, datatype, shape, data string, binaries ...[]byte) call {
	if binaries != nil {
		data = fmt.Sprintf(`"parameters":{"binary_data_size":%d}`, len(slices.Concat(binaries...)))
	}
	return inferCall(fmt.Sprintf(`{"id":"42","inputs":[{"name":%q,"datatype":%q,"shape":%s,%s}]}`, name, datatype, shape, data), binaries...)
}

// pictureCall sends one picture in base64, with further fields of the request.
func pictureCall(fields string) call {
	return inferCall(fmt.Sprintf(`{"inputs":[{"name":"image","datatype":"BYTES","shape":[1],"data":[%s]}],%s}`, inBase64(0), fields))
}

func inBase64(seed int) string {
	return strconv.Quote(base64.StdEncoding.EncodeToString(servetest.Picture(seed)))
}

func withLength(element []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(element))), element...)
}

func floatBytes(values ...float32) []byte {
	encoded, _ := binary.Append(nil, binary.LittleEndian, values)
	return encoded
}

func gzipped(t *testing.T, c call) call {
	var body bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed)
	_, err := writer.Write(c.body)
	check(t, errors.Join(err, writer.Close()))
	c.body, c.headers = body.Bytes(), map[string]string{"Content-Encoding": "gzip", jsonLengthHeader: c.headers[jsonLengthHeader]}
	return c
}

// markUnfamiliar gives a model a mean of zeros, from which every picture lies at the root of 2.
func markUnfamiliar(model *nn.Model) *nn.Model {
	layer := model.Steps()[0]
	model.Novelty = &nn.Novelty{Layer: layer.Name, Means: 1, Threshold: 1, Weights: make([]float32, layer.Output.Size())}
	return model
}

func TestV2HealthAndMetadata(t *testing.T) {
	handler, version := newHandler(t, Config{Version: "v1.2.3"}), servetest.Model(t, 2, "owl", "emu").Version()
	get("/v2/health/live").expect(t, handler, 200, `"live":true`)
	get("/v2/health/ready").expect(t, handler, 200, `"ready":true`)
	for _, path := range []string{"/v2", "/v2/"} {
		get(path).expect(t, handler, 200, `{"extensions":["binary_tensor_data"],"name":"cnn","version":"v1.2.3"}`)
	}
	for _, path := range []string{"/v2/models/birds", "/v2/models/birds/versions/" + version} {
		get(path+"/ready").expect(t, handler, 200, `{"name":"birds","ready":true}`)
		get(path).expect(t, handler, 200, `"versions":["`+version+`"]`, `"labels":["owl","emu"]`, `"std":[0.25]`,
			`"inputs":[{"name":"image","datatype":"BYTES","shape":[-1]},{"name":"tensor","datatype":"FP32","shape":[-1,1,8,8]}]`,
			`{"name":"probabilities","datatype":"FP32","shape":[-1,2]}]`)
	}
	get("/v2/models/fish/ready").expect(t, handler, 404, "pets, birds")
	get("/v2/models/all").expect(t, handler, 404, "pets, birds")
	get("/v2/models/birds/versions/1").expect(t, handler, 404, version)
	get("/v2/models/birds/config").expect(t, handler, 404, `{"error":`)

	empty := Handler(serving.New(serving.Config{}), Config{})
	get("/v2/health/live").expect(t, empty, 200)
	get("/v2/health/ready").expect(t, empty, 503, `"ready":false`, "no model")
	pictureCall(`"id":""`).expect(t, empty, 503, "no model")

	guarded := newHandler(t, Config{Token: "secret", Ready: func() error { return errors.New("draining") }})
	get("/v2/health/live").expect(t, guarded, 200)
	get("/v2/health/ready").expect(t, guarded, 503, "draining")
	for _, c := range []call{get("/v2"), get("/v2/models/pets"), get("/v2/models/pets/ready"), pictureCall(`"id":""`)} {
		c.expect(t, guarded, 401)
	}
}

func TestEveryV2InputGivesThePredictorsAnswer(t *testing.T) {
	handler, model := newHandler(t, Config{}), servetest.Model(t, 1, "cat", "dog", markup)
	predictor, err := infer.New(model)
	check(t, err)
	files, values := [][]byte{servetest.Picture(0), servetest.Picture(1)}, make([]float32, 2*64)
	want := predictor.PredictAll(t.Context(), files)
	check(t, errors.Join(model.Preprocess.FromBytes(values, files[0]), model.Preprocess.FromBytes(values[64:], files[1])))
	flat, _ := json.Marshal(values)
	nested, _ := json.MarshalIndent([][]float32{values[:64], values[64:]}, "", " ")
	binaryFiles := inputCall("image", "BYTES", "[2]", "", withLength(files[0]), withLength(files[1]))
	marked := inputCall("image", "BYTES", "[2]", `"data":[`+inBase64(0)+","+inBase64(1)+"]")
	marked.body = append([]byte("\ufeff"), marked.body...)

	for way, c := range map[string]call{
		"binary files":      binaryFiles,
		"gzip":              gzipped(t, binaryFiles),
		"base64 with a BOM": marked,
		"nested base64":     inputCall("image", "BYTES", "[2,1]", `"data":[[`+inBase64(0)+"],["+inBase64(1)+"]]"),
		"binary values":     inputCall("tensor", "FP32", "[2,1,8,8]", "", floatBytes(values...)),
		"flat values":       inputCall("tensor", "FP32", "[2,1,8,8]", `"data":`+string(flat)),
		"nested values":     inputCall("tensor", "FP32", "[2,1,8,8]", `"data":`+string(nested)),
	} {
		var got struct {
			Outputs [3]struct{ Data json.RawMessage }
		}
		var labels []string
		var confidences, probabilities []float32
		body := c.expect(t, handler, 200, `{"model_name":"pets","model_version":"`+model.Version()+`","id":"42"`, `"shape":[2,3]`).Body
		check(t, json.Unmarshal(body.Bytes(), &got))
		check(t, errors.Join(json.Unmarshal(got.Outputs[0].Data, &labels), json.Unmarshal(got.Outputs[1].Data, &confidences),
			json.Unmarshal(got.Outputs[2].Data, &probabilities)))
		expect.Equal(t, way, labels, []string{want[0].Label, want[1].Label})
		expect.Within(t, way, confidences, []float32{want[0].Confidence, want[1].Confidence}, 1e-5)
		expect.Within(t, way, probabilities, slices.Concat(want[0].Probabilities, want[1].Probabilities), 1e-5)
	}
	get("/metrics").expect(t, handler, 200, `cnn_latency_seconds_count{via="http"} 14`, `cnn_predictions_total{label=`)
}

func TestV2BinaryOutputsFollowTheJSONInOrder(t *testing.T) {
	model, service := markUnfamiliar(servetest.Model(t, 1, "cat", "dog")), serving.New(serving.Config{MinConfidence: 0.01})
	check(t, service.Set(t.Context(), "pets", model))
	response := pictureCall(`"parameters":{"binary_data_output":true},
		"outputs":[{"name":"unfamiliar"},{"name":"novelty","parameters":{"binary_data":false}},{"name":"label"}]`).
		expect(t, Handler(service, Config{}), 200, `"outputs":[{"name":"unfamiliar","datatype":"BOOL","shape":[1],"parameters":{"binary_data_size":1}},`,
			`"shape":[1],"data":[1.41421`, `{"name":"label","datatype":"BYTES","shape":[1],"parameters":{"binary_data_size":11}}]}`)
	length, err := strconv.Atoi(response.Header().Get(jsonLengthHeader))
	check(t, err)
	expect.Equal(t, "the binary data", response.Body.String()[length:], "\x01"+"\x07\x00\x00\x00unknown")
}

func TestV2MarksEachLabelThatPasses(t *testing.T) {
	model, service := servetest.Model(t, 1, "cat", "dog", "emu"), serving.New(serving.Config{})
	model.MultiLabel, model.LabelThresholds = true, []float32{1e-9, 1, 1e-9}
	check(t, service.Set(t.Context(), "pets", model))
	pictureCall(`"id":""`).expect(t, Handler(service, Config{}), 200, `{"name":"labels","datatype":"BOOL","shape":[1,3],"data":[true,false,true]}`)
}

func TestV2NamesWhatIsWrong(t *testing.T) {
	handler, picture, zeros := newHandler(t, Config{}), withLength(servetest.Picture(0)), make([]float32, 64)
	headed := func(c call, name, value string) call { c.headers = map[string]string{name: value}; return c }
	good := inputCall("image", "BYTES", "[1]", "", picture)
	short := good
	short.body = good.body[:len(good.body)-1]
	for reason, c := range map[string]call{
		"not JSON":                           inferCall(""),
		"must say where":                     headed(good, jsonLengthHeader, ""),
		`is \"-1\"`:                          headed(good, jsonLengthHeader, "-1"),
		`is \"99999\"`:                       headed(good, jsonLengthHeader, "99999"),
		"not compressed":                     headed(good, "Content-Encoding", "gzip"),
		`unexpected number at \"id\"`:        pictureCall(`"id":7`),
		`string at \"inputs.shape\"`:         inputCall("image", "BYTES", `["1"]`, "", picture),
		"id is longer":                       pictureCall(`"id":"` + strings.Repeat("x", limit.IDBytes+1) + `"`),
		"exactly one input":                  inferCall(`{"inputs":[]}`),
		"give exactly one":                   inferCall(`{"inputs":[{},{},{}]}`),
		"no such input":                      inputCall("photo", "BYTES", "[1]", "", picture),
		`FP32, not \"FP64\"`:                 inputCall("tensor", "FP64", "[1,1,8,8]", "", floatBytes(zeros...)),
		"[-1 1 8 8]":                         inputCall("tensor", "FP32", "[1,8,8,1]", "", floatBytes(zeros...)),
		"not []":                             inputCall("image", "BYTES", "[]", "", picture),
		"images, not 0":                      inputCall("image", "BYTES", "[0]", `"data":[]`),
		"images, not 4611686018427387905":    inputCall("tensor", "FP32", "[4611686018427387905,1,8,8]", "", floatBytes(zeros...)),
		"16 entries":                         inputCall("image", "BYTES", "[1"+strings.Repeat(",1", 16)+"]", "", picture),
		"needs either":                       inputCall("image", "BYTES", "[1]", `"data":null`),
		"its binary_data_size is":            short,
		"yet 1 bytes follow":                 inferCall(string(pictureCall(`"id":""`).body), []byte{0}),
		"element 0 is cut off":               inputCall("image", "BYTES", "[1]", "", servetest.Picture(0)),
		"element 1 is cut off":               inputCall("image", "BYTES", "[2]", "", picture, []byte{1}),
		"only 1 of the 2":                    inputCall("image", "BYTES", "[2]", "", picture),
		"more than the 1 ":                   inputCall("image", "BYTES", "[1]", "", picture, picture),
		"image 1: ":                          inputCall("image", "BYTES", "[2]", "", picture, withLength([]byte("garbage"))),
		"element 0 is not an image file":     inputCall("image", "BYTES", "[1]", `"data":["cat.jpg"]`),
		"element 1 is not an image file":     inputCall("image", "BYTES", "[1]", `"data":[`+inBase64(0)+`,1e999]`),
		"needs 256 bytes":                    inputCall("tensor", "FP32", "[1,1,8,8]", "", floatBytes(zeros[1:]...)),
		"element 63 is NaN":                  inputCall("tensor", "FP32", "[1,1,8,8]", "", floatBytes(zeros[1:]...), floatBytes(float32(math.NaN()))),
		"element 1 is 1e39":                  inputCall("tensor", "FP32", "[1,1,8,8]", `"data":[0,1e39]`),
		"element 0 is null":                  inputCall("tensor", "FP32", "[1,1,8,8]", `"data":[null]`),
		"only 0 of the 64":                   inputCall("tensor", "FP32", "[1,1,8,8]", `"data":[]`),
		`no output \"logits\"; it has \"lab`: pictureCall(`"outputs":[{"name":"logits"}]`),
		"twice":                              pictureCall(`"outputs":[{"name":"label"},{"name":"label"}]`),
		"classification":                     pictureCall(`"outputs":[{"name":"probabilities","parameters":{"classification":3}}]`),
	} {
		c.expect(t, handler, 400, `{"error":`, reason)
	}
	headed(good, "Content-Encoding", "br").expect(t, handler, 415, "gzip or deflate")
	gzipped(t, inferCall("", make([]byte, limit.RecordBytes+1))).expect(t, handler, 413, "limit")
	good.expect(t, handler, 200)
}

func FuzzV2Request(f *testing.F) {
	for _, c := range []call{
		pictureCall(`"outputs":[{"name":"label"}]`),
		inputCall("image", "BYTES", "[1,1]", "", withLength([]byte("x"))),
		inputCall("tensor", "FP32", "[1,1,8,8]", "", make([]byte, 256)),
	} {
		f.Add(c.body, c.headers[jsonLengthHeader])
	}
	model := servetest.Model(f, 1, "cat", "dog")
	f.Fuzz(func(t *testing.T, body []byte, length string) {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(body))
		r.Header.Set(jsonLengthHeader, length)
		if request, err := readInference(r, model); err == nil && (request.images.files == nil) == (request.images.tensor == nil) {
			t.Errorf("accepted %+v", request)
		}
	})
}
