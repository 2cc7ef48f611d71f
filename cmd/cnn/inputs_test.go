package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
)

func TestAnArchiveGivesWhatItsFolderGives(t *testing.T) {
	inTrainingFolder(t)
	putFile(t, "photos/.DS_Store", "clutter")
	putFile(t, "photos/red/cut.jpg", "\xff\xd8\xff")
	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	if err := errors.Join(zipper.AddFS(os.DirFS("photos")), zipper.Close()); err != nil {
		t.Fatal(err)
	}
	putFile(t, "photos.zip", archive.String())
	runCLI(t, trainArgs("--out", "source.zip")...).expect(t, exitDone)
	for line, writes := range map[string]bool{
		"inspect":                                                    false,
		"predict --model source.zip":                                 false,
		"eval --model source.zip --data":                             false,
		"quantize --model source.zip --out out.zip --data":           true,
		"finetune --from source.zip --epochs 1 --out out.zip --data": true,
		"train --arch net.yaml --epochs 1 --out out.zip --data":      true,
	} {
		result := func(path string) string {
			o := runCLI(t, append(strings.Fields(line), path)...)
			if writes {
				o.expect(t, exitDone)
				return weightsVersion(t, "out.zip")
			}
			return strings.ReplaceAll(o.stdout, "photos.zip", "photos")
		}
		if folder, zipped := result("photos"), result("photos.zip"); folder != zipped || folder == "" {
			t.Errorf("cnn %s gives for the folder:\n%s\nand for its archive:\n%s", line, folder, zipped)
		}
	}
}
