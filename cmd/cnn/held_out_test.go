package main

import (
	"image"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func TestCommandsSayWhatAScoreLacks(t *testing.T) {
	t.Chdir(t.TempDir())
	random := rand.New(rand.NewPCG(1, 1))
	for class, count := range map[string]int{"common": 10, "usual": 10, "rare": 1} {
		folder := filepath.Join("photos", class)
		if err := os.MkdirAll(folder, 0o700); err != nil {
			t.Fatal(err)
		}
		for i := range count {
			picture := image.NewGray(image.Rect(0, 0, 16, 16))
			for at := range picture.Pix {
				picture.Pix[at] = uint8(random.Uint32())
			}
			if err := writePNG(filepath.Join(folder, strconv.Itoa(i)+".png"), picture); err != nil {
				t.Fatal(err)
			}
		}
	}
	const text, inJSON = `No image was scored of these classes: "rare".`, `"unscored_classes":["rare"]`
	for _, args := range [][]string{
		{"train", "--data", "photos", "--epochs", "1", "--out", "m.zip"},
		{"finetune", "--from", "m.zip", "--data", "photos", "--freeze", "backbone", "--out", "tuned.zip"},
		{"eval", "--model", "tuned.zip", "--data", "photos"},
	} {
		runCLI(t, args...).expect(t, exitDone, text)
		runCLI(t, append(args, "--json")...).expect(t, exitDone, inJSON)
	}
	runCLI(t, "train", "--data", "photos", "--epochs", "1", "--hashes", "false", "--out", "m.zip").expect(t, exitDone)
	runCLI(t, "eval", "--model", "m.zip", "--data", "photos", "--json").expect(t, exitDone, "has no hashes", `"unchecked":true`)
}
