package main

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"slices"

	"github.com/cnn/cnn/internal/atomicfile"
)

const (
	pngHeaderBytes = 33 // the signature and the IHDR chunk
	// softwareChunk tells our pictures from the user's: its length, its type, a keyword, our name and the CRC.
	softwareChunk = "\x00\x00\x00\x0ctEXtSoftware\x00cnn\x0e\x79\x4a\x48"
)

var pictureFile = atomicfile.Kind{Name: "a picture", Recognise: func(content *io.SectionReader) bool {
	return bytes.HasSuffix(atomicfile.Head(content, int64(pngHeaderBytes+len(softwareChunk))), []byte(softwareChunk))
}}

func writePNG(path string, picture image.Image) error {
	return pictureFile.Write(path, func(w io.Writer) error {
		var file bytes.Buffer
		if err := png.Encode(&file, picture); err != nil {
			return err
		}
		_, err := w.Write(slices.Insert(file.Bytes(), pngHeaderBytes, []byte(softwareChunk)...))
		return err
	})
}
