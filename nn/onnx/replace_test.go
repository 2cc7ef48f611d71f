package onnx

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestSaveAndExportReplaceOnlyTheirOwnKind(t *testing.T) {
	content, _ := withoutLabels(3)
	model := must(Decode(content))
	var saved, photos, annotated bytes.Buffer
	Check(t, model.Write(&saved))
	for buffer, copied := range map[*bytes.Buffer][]*zip.File{
		&photos: nil, &annotated: must(zip.NewReader(bytes.NewReader(saved.Bytes()), int64(saved.Len()))).File,
	} {
		archive := zip.NewWriter(buffer)
		for _, file := range copied {
			Check(t, archive.Copy(file))
		}
		must(archive.Create("cats/1.jpg"))
		Check(t, archive.Close())
	}
	for name, c := range map[string]struct {
		old            []byte
		saves, exports bool
	}{
		"an empty file":           {nil, true, true},
		"a model zip":             {saved.Bytes(), true, false},
		"an export":               {must(Encode(model)), false, true},
		"PyTorch's ONNX":          {must(os.ReadFile("testdata/branches.dynamo.onnx")), false, false},
		"a zip of photos":         {photos.Bytes(), false, false},
		"a model with more in it": {annotated.Bytes(), false, false},
	} {
		path := filepath.Join(t.TempDir(), "file")
		try := func(write func(string) error, allowed bool) {
			Check(t, os.WriteFile(path, c.old, 0o600))
			if err := write(path); (err == nil) != allowed || !allowed && !bytes.Equal(must(os.ReadFile(path)), c.old) {
				t.Errorf("writing over %s gave %v", name, err)
			}
		}
		try(model.Save, c.saves)
		try(func(path string) error { return Export(model, path) }, c.exports)
	}
}
