package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/train"
)

const labelledImagesHelp = "the labelled images: the `PATH` of class folders, an archive, IDX files or a CSV"

func modelFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "model", "", "the `MODEL`: a .zip, an .onnx file or zoo/NAME")
}

func excludeFlag(cmd *cobra.Command, classes *[]string) {
	cmd.Flags().StringArrayVar(classes, "exclude", nil, "leave out a `CLASS`; may be repeated")
}

// settingFlags adds a flag for each of the named settings of package train, or for all if none is
// named. Each use of one appends to options.
func settingFlags(cmd *cobra.Command, options *[]train.Option, helpPrefix string, names ...string) {
	for _, setting := range train.Settings() {
		if len(names) == 0 || slices.Contains(names, setting.Name) {
			cmd.Flags().Var(&settingFlag{name: setting.Name, options: options}, setting.Name, helpPrefix+setting.Help)
		}
	}
}

// settingFlag is a setting of package train as a flag's value.
type settingFlag struct {
	name, text string
	options    *[]train.Option
}

func (f *settingFlag) Set(text string) error {
	f.text = text
	*f.options = append(*f.options, train.Set(f.name, text))
	return nil
}

func (f *settingFlag) String() string { return f.text }

func (f *settingFlag) Type() string { return "value" }

// flagText is a flag's value as it was last typed.
func flagText(cmd *cobra.Command, name string) string { return cmd.Flag(name).Value.String() }

// checkSettings puts the recipe, if there is one, before the settings that override it, and refuses wrong ones.
func checkSettings(recipe string, settings []train.Option) ([]train.Option, error) {
	if recipe != "" {
		settings = slices.Insert(settings, 0, train.Recipe(recipe))
	}
	return settings, asUsage(train.Check(settings...))
}

// asUsage turns an error about a setting into wrong use of its flag.
func asUsage(err error) error {
	if setting, ok := errors.AsType[*train.SettingError](err); ok {
		return usagef("--%w", setting)
	}
	return err
}

// require marks flags that a command cannot run without.
func require(cmd *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(flag))
	}
}

// readSecret reads a file if one is named, less what an editor adds around the text, and otherwise
// an environment variable.
func readSecret(file, variable string) (string, error) {
	if file == "" {
		return os.Getenv(variable), nil
	}
	text, err := os.ReadFile(file)
	return strings.Trim(string(text), "\ufeff\r\n"), err
}
