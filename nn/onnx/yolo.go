package onnx

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/limit"
)

// yoloSettings reads the metadata that Ultralytics writes, each value as Python prints it.
func yoloSettings(file *modelProto) settings {
	s := settings{labels: yoloNames(lookup(file.Metadata, "names"))}
	// YOLOv5 has names too, but no task, and scales its pixels otherwise.
	if s.labels != nil && lookup(file.Metadata, "task") == "classify" {
		s.preprocess = &data.Preprocess{Fit: data.Crop} // as classify_transforms has it
		if json.Unmarshal([]byte(lookup(file.Metadata, "imgsz")), &s.size) == nil && s.size[0] != s.size[1] {
			s.preprocess.Fit = data.Squash
		}
	}
	return s
}

// yoloName matches an entry of {0: 'cat', 1: "potter's wheel"}, with what comes before it.
var yoloName = regexp.MustCompile(`^[{,]\s*(\d+): ('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`)

// yoloNames gives nil for anything but names that are numbered from 0: other programs may use the key too.
func yoloNames(text string) (names []string) {
	for text != "}" {
		entry := yoloName.FindStringSubmatch(text)
		if entry == nil || entry[1] != strconv.Itoa(len(names)) || len(text) > limit.DescriptionBytes {
			return nil
		}
		names, text = append(names, unquotePython(entry[2])), text[len(entry[0]):]
	}
	return names
}

// unquotePython reads a string literal. Unlike in Go, "\xa0" is a character and not a byte.
func unquotePython(literal string) string {
	var text strings.Builder
	for rest := literal[1 : len(literal)-1]; rest != ""; {
		character, _, tail, err := strconv.UnquoteChar(rest, literal[0])
		if err != nil { // Python keeps a backslash that escapes nothing.
			character, tail = rune(rest[0]), rest[1:]
		}
		text.WriteRune(character)
		rest = tail
	}
	return text.String()
}
