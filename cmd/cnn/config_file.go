package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/cnn/cnn/internal/bom"
)

// readConfig gives a YAML file's settings for a command: those at the top, which all commands share,
// and over them those under its name. Every key is checked, so that any command finds a misspelt one.
func readConfig(cmd *cobra.Command, path string) (map[string]given, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(bom.Decode(text)))
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var more any
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s holds more than one YAML document; join them", path)
	}
	top, err := readMapping(path, &document)
	if err != nil {
		return nil, err
	}
	own, commands := map[string]given{}, []*cobra.Command{}
	for _, each := range cmd.Root().Commands() {
		if !slices.Contains(longRunning, each.Name()) {
			continue
		}
		section, err := readMapping(path, new(top[each.Name()]))
		if err != nil {
			return nil, err
		}
		settings, err := readSettings(path, section, each.CommandPath(), each)
		if err != nil {
			return nil, err
		}
		if commands = append(commands, each); each == cmd {
			own = settings
		}
		delete(top, each.Name())
	}
	shared, err := readSettings(path, top, "cnn serve, stats, learn or broker", commands...)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(shared, func(name string, _ given) bool { return cmd.Flag(name) == nil })
	addUnlessOutranked(cmd, own, shared)
	return own, nil
}

func readMapping(path string, node *yaml.Node) (mapping map[string]yaml.Node, err error) {
	if err := node.Decode(&mapping); err != nil {
		return nil, fmt.Errorf("%s: each flag must be given once, as NAME: VALUE: %w", path, err)
	}
	return mapping, nil
}

// readSettings keeps each value as it was typed, for its flag to parse: YAML would make a number of 007.
func readSettings(path string, mapping map[string]yaml.Node, whose string, commands ...*cobra.Command) (map[string]given, error) {
	settings := map[string]given{}
	for _, name := range slices.Sorted(maps.Keys(mapping)) {
		node := mapping[name]
		setting := given{origin: fmt.Sprintf("%s:%d", path, node.Line)}
		if !slices.ContainsFunc(commands, func(cmd *cobra.Command) bool { return configurable(cmd.Flag(name)) }) {
			return nil, fmt.Errorf("%s: %q is no setting of %s; use a flag's name, without the dashes before it", setting.origin, name, whose)
		}
		var one string
		if node.Decode(&one) == nil {
			setting.values = []string{one}
		} else if node.Decode(&setting.values) != nil {
			return nil, fmt.Errorf("%s: %s must be a value, or a list of values", setting.origin, name)
		}
		settings[name] = setting
	}
	return settings, nil
}
