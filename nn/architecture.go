package nn

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cnn/cnn/internal/limit"
)

// Architecture is a network with a name and the images that it was designed for. It is a [Layer].
type Architecture struct {
	Name    string
	Input   Shape // a zero field is left to the data
	Network Layer
}

// Kind implements [Layer].
func (Architecture) Kind() string { return "architecture" }

// LoadArchitecture reads a YAML file as docs/networks.md describes it.
func LoadArchitecture(path string) (Architecture, error) {
	file, err := os.Open(path)
	if err != nil {
		return Architecture{}, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, limit.ArchitectureBytes+1))
	if err != nil {
		return Architecture{}, err
	}
	architecture, err := ParseArchitecture(text)
	if err != nil {
		return Architecture{}, fmt.Errorf("%s: %w", path, err)
	}
	if architecture.Name == "" {
		architecture.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	}
	return architecture, nil
}

// ParseArchitecture is [LoadArchitecture] for the file's content.
func ParseArchitecture(text []byte) (Architecture, error) {
	if len(text) > limit.ArchitectureBytes {
		return Architecture{}, fmt.Errorf("it is over the limit of %d bytes", limit.ArchitectureBytes)
	}
	var document, more yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return Architecture{}, errors.New(`it is empty; list the network under "layers:"`)
	} else if err != nil {
		return Architecture{}, fmt.Errorf("%w; look there for a tab, a no-break space or a stray character", err)
	}
	if err := decoder.Decode(&more); !errors.Is(err, io.EOF) && (err != nil || !isNull(more.Content[0])) {
		return Architecture{}, errors.Join(errors.New("it must hold one YAML document"), err)
	}
	// Decoding once refuses repeated keys, and aliases that hold themselves or multiply without end.
	if err := document.Decode(new(any)); err != nil {
		return Architecture{}, err
	}

	root := document.Content[0]
	top, err := mapping(root, "the file", "name", "size", "channels", "layers")
	if err != nil {
		return Architecture{}, err
	}
	if top["layers"] == nil {
		return Architecture{}, errorAt(root, `there is no "layers:" list`)
	}
	var architecture Architecture
	if name := top["name"]; name != nil {
		architecture.Name = name.Value
	}
	if size := top["size"]; size != nil {
		in := &architecture.Input
		height, width, two := strings.Cut(strings.ToLower(size.Value), "x")
		if !two {
			width = height
		}
		if json.Unmarshal([]byte(height), &in.H) != nil || json.Unmarshal([]byte(width), &in.W) != nil || min(in.H, in.W) < 1 {
			return Architecture{}, errorAt(size, "size %q is not HEIGHTxWIDTH, such as 64x64", size.Value)
		}
	}
	if channels := top["channels"]; channels != nil {
		if c := &architecture.Input.C; json.Unmarshal([]byte(channels.Value), c) != nil || *c != 1 && *c != 3 {
			return Architecture{}, errorAt(channels, "channels is %q; use 1 for grey or 3 for colour", channels.Value)
		}
	}
	layers, _, err := parseLayers(top["layers"])
	architecture.Network = Sequential(layers...)
	return architecture, err
}
