package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/zoo"
)

// completeFromZoo has the shell offer the zoo's names, where a flag takes them in place of a file.
func completeFromZoo(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		for flag, pretrained := range map[string]bool{"arch": false, "from": true, "to": true, "model": true} {
			if cmd.Flags().Lookup(flag) != nil && cmd.Name() != "send" { // Its --model is a server's name for one.
				cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, zooNames(pretrained)))
			}
		}
	}
}

// zooNames offers nothing before the first letter, and the shell then lists files.
func zooNames(pretrained bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		for _, entry := range zoo.List() {
			name := entry.Name
			if pretrained {
				name = "zoo/" + name
			}
			if typed != "" && strings.HasPrefix(name, typed) && (!pretrained || entry.Pretrained != nil) {
				names = append(names, name)
			}
		}
		return names, cobra.ShellCompDirectiveDefault
	}
}
