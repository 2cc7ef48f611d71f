package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// longRunning are the commands that take every flag from the environment and a config file too.
var longRunning = []string{"serve", "stats", "learn", "broker"}

// Keys of flags' annotations.
const (
	originKey = "origin"
	rivalsKey = "cobra_annotation_mutually_exclusive" // MarkFlagsMutuallyExclusive sets it.
)

// given is a flag's value from somewhere other than the command line.
type given struct {
	origin string   // such as "$CNN_TOP" or "cnn.yaml:3"
	values []string // several for a flag that may be repeated
}

// addConfig lets the long-running commands take their flags from the environment and a config file.
// send takes only those that reach the cluster: its --model and --top are not a server's.
func addConfig(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		switch {
		case slices.Contains(longRunning, cmd.Name()):
			addLogFlags(cmd)
			cmd.Flags().String("config", "", "YAML `file` of flags; each may also be in the environment, as --log-level is in $CNN_LOG_LEVEL")
			cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return configure(cmd, cmd.Flags()) }
		case cmd.Name() == "send":
			cluster := &cobra.Command{}
			new(kafkaFlags).register(cluster)
			new(registryFlags).register(cluster, "")
			cmd.Flags().String("config", "", "a server's YAML `file`, for the flags that reach Kafka; they may also be in the environment")
			cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return configure(cmd, cluster.Flags()) }
		}
	}
}

// configure fills in those of the open flags that the command line left out: from the environment, or else the file.
func configure(cmd *cobra.Command, open *pflag.FlagSet) error {
	settings := map[string]given{}
	addUnlessOutranked(cmd, settings, readEnvironment(open))
	if path := cmp.Or(flagText(cmd, "config"), os.Getenv(variableOf("config"))); path != "" {
		file, err := readConfig(cmd, path)
		if err != nil {
			return cmp.Or(apply(cmd, settings), err) // The environment may say how to log this.
		}
		maps.DeleteFunc(file, func(name string, _ given) bool { return open.Lookup(name) == nil })
		addUnlessOutranked(cmd, settings, file)
	}
	if err := apply(cmd, settings); err != nil {
		return err
	}
	if len(settings) > 0 && slices.Contains(longRunning, cmd.Name()) {
		var origins []any // An address may hold a password, so no value is logged.
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			origins = append(origins, "--"+name, settings[name].origin)
		}
		newLogger(cmd).Info("took flags", origins...)
	}
	return nil
}

// variableOf names a flag's variable. Only these names are looked up, since Kubernetes fills the
// environment with others, such as CNN_PORT and CNN_HTTP_PORT for Services called cnn and cnn-http.
func variableOf(flag string) string {
	return "CNN_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// readEnvironment takes a line for each value of a repeated flag, since paths and schedules hold commas.
func readEnvironment(flags *pflag.FlagSet) map[string]given {
	settings := map[string]given{}
	flags.VisitAll(func(flag *pflag.Flag) {
		if text, set := os.LookupEnv(variableOf(flag.Name)); set && configurable(flag) {
			lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
			settings[flag.Name] = given{"$" + variableOf(flag.Name), lines}
		}
	})
	return settings
}

func configurable(flag *pflag.Flag) bool {
	return flag != nil && flag.Name != "help" && flag.Name != "config"
}

// addUnlessOutranked adds a weaker source's settings, but for those whose flag already has a value or
// excludes one that has: --models hides $CNN_MODEL. An empty value counts as none, except for the
// brokers, where that would start the embedded broker in a deployment whose template was not filled in.
func addUnlessOutranked(cmd *cobra.Command, settings, weaker map[string]given) {
	maps.DeleteFunc(weaker, func(name string, setting given) bool {
		rivals := strings.Fields(strings.Join(cmd.Flag(name).Annotations[rivalsKey], " "))
		return strings.Join(setting.values, "") == "" && name != "brokers" ||
			slices.ContainsFunc(append(rivals, name), func(rival string) bool {
				_, taken := settings[rival]
				return taken || cmd.Flags().Changed(rival)
			})
	})
	maps.Copy(settings, weaker)
}

// apply sets all that it can, so that the log's flags hold for an error in another.
func apply(cmd *cobra.Command, settings map[string]given) (first error) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		setting, values := settings[name], settings[name].values
		if _, repeated := cmd.Flag(name).Value.(pflag.SliceValue); !repeated {
			values = []string{strings.Join(values, ",")}
		}
		for _, value := range values {
			if err := cmd.Flags().Set(name, value); err != nil && first == nil {
				first = fmt.Errorf("%s: %w", setting.origin, err)
			}
		}
		_ = cmd.Flags().SetAnnotation(name, originKey, []string{setting.origin}) // The flag exists.
	}
	return first
}

// originOf says where a flag got its value, if not on the command line.
func originOf(cmd *cobra.Command, name string) string {
	return strings.Join(cmd.Flag(name).Annotations[originKey], "")
}
