package zoo

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/safetensors"
	"github.com/cnn/cnn/nn"
)

const unpinned = "timm/mobilenetv3_small_050.mine"

// repository is a backbone with no head, served as the hub does: its own answer names the commit and
// the checksum, and redirects to storage.
type repository struct {
	commit, sum string
	files       map[string][]byte
}

func newRepository() repository {
	backbone := must(nn.Build(members()["mobilenetv3_small_050"].features(), data.Preprocess{Height: 32, Width: 32, Channels: 3}, nil))
	tensors := map[string]safetensors.Tensor{}
	for name, weight := range backbone.Weights() {
		tensors[name] = safetensors.Tensor{Dims: weight.Shape(), Data: weight.Float32s()}
	}
	var file bytes.Buffer
	must(0, safetensors.Write(&file, tensors))
	return repository{strings.Repeat("ab", 20), fmt.Sprintf("%x", sha256.Sum256(file.Bytes())), map[string][]byte{
		"model.safetensors": file.Bytes(),
		"config.json":       []byte(`{"architecture": "mobilenetv3_small_050", "num_classes": 0, "pretrained_cfg": {"input_size": [3, 32, 32]}}`),
	}}
}

func (repo repository) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch folder, name := path.Split(r.URL.Path); folder {
	case "/storage/":
		w.Header().Set("Etag", strings.Repeat("0", 64))
		_, _ = w.Write(repo.files[name])
	case "/" + unpinned + "/resolve/main/", "/" + unpinned + "/resolve/" + repo.commit + "/":
		if r.Method == http.MethodHead { // Some mirrors name it only then.
			w.Header().Set(commitHeader, repo.commit)
		}
		if name == "model.safetensors" {
			w.Header().Set("X-Linked-Etag", `"`+repo.sum+`"`)
		}
		http.Redirect(w, r, "/storage/"+name, http.StatusFound)
	default:
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func TestARepositoryThatIsNotPinned(t *testing.T) {
	repo := newRepository()
	mockHub(t, repo.ServeHTTP)
	_, err := Open(t.Context(), unpinned+"_too")
	wantError(t, err, "check the name")
	model := must(Open(t.Context(), unpinned))
	wantError(t, model.CheckHead(), "mobilenetv3_small_050 is a backbone with no head: it gives 1024 features")
	t.Setenv("HF_HUB_OFFLINE", "1")
	if must(Open(t.Context(), unpinned)).Version() != model.Version() {
		t.Error("the cache gave another model")
	}

	must(0, os.WriteFile(filepath.Join(must(hubFromEnvironment()).folder(unpinned), "refs", "main"), []byte("../.."), 0o600))
	_, err = Open(t.Context(), unpinned)
	wantError(t, err, "HF_HUB_OFFLINE forbids a download; unset it, or run cnn inspect "+unpinned)

	mockHub(t, repository{"../../outside", repo.sum, repo.files}.ServeHTTP)
	_, err = Open(t.Context(), unpinned)
	wantError(t, err, "names no commit")
	wantEmptyCache(t)

	mockHub(t, repository{repo.commit, strings.Repeat("1", 64), repo.files}.ServeHTTP)
	_, err = Open(t.Context(), unpinned)
	wantError(t, err, "checksum is wrong")
}

func TestConfigsThatAreRefused(t *testing.T) {
	for fields, want := range map[string]string{
		`"architecture": "regnety_002"`:                              `"regnety_002" is not one of`,
		`"architecture": "resnet18", "model_args": {"act_layer": 1}`: "act_layer",
		`"num_classes": 3, "label_names": ["cat"]`:                   "3 classes and 1 names",
		`"num_classes": -1`:                                          "-1 classes",
	} {
		_, err := describeTimm(strings.NewReader(`{"pretrained_cfg": {"input_size": [3, 32, 32]}, `+fields+`}`), Entry{})
		wantError(t, err, want)
	}
}
