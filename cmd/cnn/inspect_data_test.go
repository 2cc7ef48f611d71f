package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
)

func TestInspectListsADataSetsFaults(t *testing.T) {
	root := t.TempDir()
	for path, content := range map[string]string{
		"cat/1.pgm": "P2 2 1 9 0 9", "cat/2.pgm": "P2 1 3 9 9 0 9", "cat/cut.pgm": "P2 2 2 9 0",
		"dog/1.pgm": "P2 2 1 9 0 9", "owl\u202e/1.pgm": "P2 1 1 9 5", "yak/README": "none yet",
	} {
		path = filepath.Join(root, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	text := runCLI(t, "inspect", root).expect(t, exitDone,
		"4 images in 3 classes", "Width 1 to 2", "cut.pgm: the pnm file is cut off", "Label conflicts", `no images: "yak"`)
	if strings.Contains(text.stdout, "\u202e") {
		t.Errorf("a class name can steer the terminal:\n%s", text.stdout)
	}

	var report data.Report
	if err := json.Unmarshal([]byte(runCLI(t, "inspect", root, "--json").expect(t, exitDone).stdout), &report); err != nil {
		t.Fatal(err)
	}
	if report.Classes[0].Images != 2 || len(report.Skipped) != 1 || len(report.Conflicts) != 1 {
		t.Errorf("report: %+v", report)
	}

	for _, path := range []string{"cat/1.pgm", "cat/2.pgm"} {
		if err := os.Truncate(filepath.Join(root, path), 0); err != nil {
			t.Fatal(err)
		}
	}
	runCLI(t, "inspect", root).expect(t, exitFailure, "3 of 5 images cannot be read", "1.pgm")
}
