// The Open Inference Protocol, version 2, over HTTP with the binary tensor data extension: its routes,
// health and metadata.

package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/nn"
)

// The protocol's names for the types of a tensor's elements.
const (
	typeBool  = "BOOL"
	typeBytes = "BYTES"
	typeFP32  = "FP32"
)

// jsonLengthHeader gives the length of a body's JSON, where binary tensors follow it.
const jsonLengthHeader = "Inference-Header-Content-Length"

// tensorInfo describes a tensor. Its first dimension counts the images, and is -1 in metadata.
type tensorInfo struct {
	Name     string `json:"name"`
	Datatype string `json:"datatype"`
	Shape    []int  `json:"shape"`
}

// inputsOf lists the two ways to give a model its images. A request uses one.
func inputsOf(model *nn.Model) []tensorInfo {
	in := model.Input()
	return []tensorInfo{{"image", typeBytes, []int{-1}}, {"tensor", typeFP32, []int{-1, in.C, in.H, in.W}}}
}

type v2 struct {
	service *serving.Service
	config  Config
}

func (v v2) register(mux *http.ServeMux) {
	guarded := func(pattern string, handler http.HandlerFunc) { mux.Handle(pattern, v.config.guard(handler)) }
	mux.HandleFunc("GET /v2/health/live", v.live)
	mux.HandleFunc("GET /v2/health/ready", v.ready)
	guarded("GET /v2", v.serverMetadata)
	guarded("GET /v2/{$}", v.serverMetadata)
	inference := decompressed(bounded(v.withModel(v.infer)))
	for _, model := range []string{"/v2/models/{model}", "/v2/models/{model}/versions/{version}"} {
		guarded("GET "+model, v.withModel(modelMetadata))
		guarded("GET "+model+"/ready", v.withModel(modelReady))
		guarded("POST "+model+"/infer", inference)
	}
	guarded("/v2/", func(w http.ResponseWriter, r *http.Request) { // Clients look for JSON in every error.
		refuse(w, http.StatusNotFound, fmt.Sprintf("there is no call %.20s %.200s; /v2 has health, metadata and POST /v2/models/NAME/infer", r.Method, r.URL.Path))
	})
}

func (v2) live(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, map[string]bool{"live": true})
}

// ready gives both fields: the specification names "live", and KServe's client reads "ready".
func (v v2) ready(w http.ResponseWriter, r *http.Request) {
	err := v.service.Ready()
	if err == nil {
		err = v.config.ready(r)
	}
	if err != nil {
		reply(w, http.StatusServiceUnavailable, map[string]any{"live": true, "ready": false, "error": err.Error()})
		return
	}
	reply(w, http.StatusOK, map[string]bool{"live": true, "ready": true})
}

func (v v2) serverMetadata(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, map[string]any{"name": "cnn", "version": cmp.Or(v.config.Version, "unknown"), "extensions": []string{"binary_tensor_data"}})
}

// servedModel is the model that a call's path names. A swap during the call does not change it.
type servedModel struct {
	name string
	*infer.Predictor
}

func (v v2) withModel(next func(http.ResponseWriter, *http.Request, servedModel)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := v.service.Ready(); err != nil {
			refuse(w, http.StatusServiceUnavailable, err.Error())
			return
		}
		name, version := r.PathValue("model"), r.PathValue("version")
		predictor, err := v.service.Predictor(r.Context(), name)
		if err == nil && version != "" && version != predictor.Version() {
			err = fmt.Errorf("model %s has no version %.100q; ask for %s, or leave the version out", name, version, predictor.Version())
		}
		if err != nil {
			refuse(w, http.StatusNotFound, err.Error())
			return
		}
		next(w, r, servedModel{name, predictor})
	}
}

func modelReady(w http.ResponseWriter, _ *http.Request, m servedModel) {
	reply(w, http.StatusOK, map[string]any{"name": m.name, "ready": true})
}

func modelMetadata(w http.ResponseWriter, _ *http.Request, m servedModel) {
	model := m.Model()
	reply(w, http.StatusOK, map[string]any{
		"name": m.name, "versions": []string{m.Version()}, "platform": "cnn",
		"inputs": inputsOf(model), "outputs": outputsOf(model),
		// Beyond the protocol: what a client needs to prepare a tensor, and to read the probabilities.
		"parameters": map[string]any{"labels": model.Labels, "preprocess": model.Preprocess},
	})
}

// infer answers for all of a request's images or for none, since the protocol has no error for one alone.
func (v v2) infer(w http.ResponseWriter, r *http.Request, m servedModel) {
	arrived := time.Now()
	count := func(answers ...serving.Answer) {
		v.service.Metrics().Delivered("http", answers, func(int) time.Time { return arrived })
	}
	request, err := readInference(r, m.Model())
	var predictions []infer.Prediction
	if err == nil {
		predictions, err = request.images.predict(r.Context(), m.Predictor)
		if _, unreadable := errors.AsType[infer.ImageError](err); err != nil && !unreadable {
			refuse(w, http.StatusServiceUnavailable, err.Error())
			return
		}
	}
	if err != nil {
		reason := fmt.Sprintf("%.1000s", err)
		count(serving.Answer{Error: reason})
		refuse(w, http.StatusBadRequest, reason)
		return
	}
	answers := make([]serving.Answer, len(predictions))
	for i := range predictions {
		answers[i] = serving.NewAnswer(m.name, m.Version(), &predictions[i])
	}
	count(answers...)
	writeInference(w, m, request, predictions)
}
