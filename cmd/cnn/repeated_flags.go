package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseRepeats has cmd and all below it refuse a second value for a flag that names one thing,
// such as a file, a model or a topic. pflag would keep the last, and drop the first in silence.
// Numbers and the other settings of training may still be overridden.
func refuseRepeats(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Value.Type() == "string" || inputFlags[flag.Name] != "" && flag.Value.Type() != "stringArray" {
			flag.Value = &singleValue{flag.Value, flag}
		}
	})
	for _, sub := range cmd.Commands() {
		refuseRepeats(sub)
	}
}

type singleValue struct {
	pflag.Value
	flag *pflag.Flag
}

func (v *singleValue) Set(text string) error {
	if v.flag.Changed && text != v.String() {
		return fmt.Errorf("it takes one value and already has %q; give it once", v.String())
	}
	return v.Value.Set(text)
}
