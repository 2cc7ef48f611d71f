package onnx

import (
	"io"
	"regexp"

	"github.com/cnn/cnn/internal/atomicfile"
)

// startOfExport matches the first two fields that Encode writes: any IR version, and the producer's name.
var startOfExport = regexp.MustCompile(`^\x08(?s:.)\x12\x03cnn`)

var exportedFile = atomicfile.Kind{
	Name:      "an ONNX file",
	Recognise: func(content *io.SectionReader) bool { return startOfExport.Match(atomicfile.Head(content, 16)) },
}

// CheckExport reports why [Export] would fail at path: the folder cannot be written, or the file
// there is not an earlier export.
func CheckExport(path string) error { return exportedFile.Check(path) }
