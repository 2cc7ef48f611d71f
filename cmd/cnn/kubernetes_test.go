package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/cnn/cnn/internal/expect"
)

var manifests = []string{"../../deploy/kubernetes.yaml", "../../deploy/kubernetes-learn.yaml"}

func TestTheManifestsFitTheSchema(t *testing.T) {
	python := expect.Env(t, "CNN_PYTHON")
	validate := func(files ...string) (string, error) {
		args := append([]string{"-m", "kubernetes_validate", "--strict"}, files...)
		output, err := exec.CommandContext(t.Context(), python, args...).CombinedOutput()
		return string(output), err
	}
	if output, err := validate(manifests...); err != nil || strings.Count(output, "passed for resource") != 7 {
		t.Errorf("%v\n%s", err, output)
	}
	text, err := os.ReadFile(manifests[1])
	expect.NoError(t, err)
	misspelt := filepath.Join(t.TempDir(), "misspelt.yaml")
	expect.NoError(t, os.WriteFile(misspelt, []byte(strings.ReplaceAll(string(text), "readOnlyRootFilesystem", "readOnlyRoot")), 0o600))
	if output, err := validate(misspelt); err == nil || !strings.Contains(output, "readOnlyRoot") {
		t.Errorf("a misspelt field passed:\n%s", output)
	}
}

func TestTheManifestsHoldCommandsThatAreAccepted(t *testing.T) {
	var config string
	var commands []string
	for _, path := range manifests {
		text, err := os.ReadFile(path)
		expect.NoError(t, err)
		for decoder := yaml.NewDecoder(strings.NewReader(string(text))); ; {
			var object struct {
				Data map[string]string
				Spec struct {
					Template struct {
						Spec struct{ Containers []struct{ Args []string } }
					}
				}
			}
			err := decoder.Decode(&object)
			if errors.Is(err, io.EOF) {
				break
			}
			expect.NoError(t, err)
			if file, found := object.Data["cnn.yaml"]; found {
				config = writeConfig(t, file)
			}
			for _, container := range object.Spec.Template.Spec.Containers {
				container.Args[slices.Index(container.Args, "--config")+1] = config
				expectFlags(t, configured(t, container.Args...), map[string]string{"http": "0.0.0.0:8080", "log-format": "json"})
				commands = append(commands, container.Args[0])
			}
		}
	}
	expect.Equal(t, "commands", commands, []string{"serve", "stats", "learn"})
}
