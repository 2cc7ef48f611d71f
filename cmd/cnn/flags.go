package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/train"
)

func modelFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "model", "", "the `MODEL`: a .zip, an .onnx file, zoo/NAME or timm/NAME")
}

func precisionFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "precision", "auto", "the arithmetic's `NAME`: fp32, bf16, int16, int8 for a model from cnn quantize, or auto for the model's own")
}

func excludeFlag(cmd *cobra.Command, classes *[]string) {
	cmd.Flags().StringArrayVar(classes, "exclude", nil, "leave out a `CLASS`, or those that match a pattern such as 'tmp_*'; may be repeated")
}

// settingFlags adds a flag for each of the named settings of package train, or for all if none is
// named. Each use of one appends to options.
func settingFlags(cmd *cobra.Command, options *[]train.Option, helpPrefix string, names ...string) {
	for _, each := range train.Settings() {
		if len(names) == 0 || slices.Contains(names, each.Name) {
			cmd.Flags().Var(&settingFlag{name: each.Name, options: options}, each.Name, helpPrefix+each.Help)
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

// flagValues is flagText for a flag that may be repeated.
func flagValues(cmd *cobra.Command, name string) []string {
	if list, ok := cmd.Flag(name).Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flagText(cmd, name)}
}

// checkSettings puts the recipe, if there is one, before the settings that override it, and refuses wrong ones.
func checkSettings(recipe string, settings []train.Option) ([]train.Option, error) {
	if recipe != "" {
		settings = slices.Insert(settings, 0, train.Recipe(recipe))
	}
	return settings, asUsage(train.Check(settings...))
}

// asUsage turns an error about a setting into wrong use of its flag.
func asUsage(err error) error {
	if wrong, ok := errors.AsType[*train.SettingError](err); ok {
		err = (*setting.Error)(wrong)
	}
	if _, ok := errors.AsType[*setting.Error](err); ok {
		return usageError{err}
	}
	return err
}

// require marks flags that a command cannot run without.
func require(cmd *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(flag))
	}
}
