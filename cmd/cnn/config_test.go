package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"github.com/cnn/cnn/internal/expect"
)

// configured takes a command line as far as its command would start.
func configured(t *testing.T, args ...string) *cobra.Command {
	t.Helper()
	root := newRootCommand()
	for _, cmd := range root.Commands() {
		cmd.RunE = func(*cobra.Command, []string) error { return nil }
	}
	root.SetArgs(args)
	root.SetErr(io.Discard)
	cmd, err := root.ExecuteC()
	expect.NoError(t, err)
	return cmd
}

func expectFlags(t *testing.T, cmd *cobra.Command, want map[string]string) {
	t.Helper()
	for name, values := range want {
		expect.Equal(t, cmd.Name()+" --"+name, strings.Join(flagValues(cmd, name), "|"), values)
	}
}

func writeConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "cnn.yaml")
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

const sharedConfig = `# For all commands
brokers: [a:9092, b:9092]
prefix: 007
group: shared
tls: true
top: 2
serve:
  model: [pets.zip, "new=x,y.zip"]
  group: own
  min-confidence: 0.5
  http:
learn:
  dir: pets
  kinds: [linear, mlp]
`

func TestFlagsOutrankTheEnvironmentWhichOutranksTheFile(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(sharedConfig, "\n", "\r\n"))
	expect.NoError(t, err)
	for _, text := range []string{sharedConfig, "\ufeff" + sharedConfig, wide} {
		expectFlags(t, configured(t, "serve", "--config", writeConfig(t, text)), map[string]string{
			"brokers": "a:9092,b:9092", "prefix": "007", "group": "own", "tls": "true", "top": "2", "model": "pets.zip|new=x,y.zip", "http": "",
		})
	}
	t.Setenv("CNN_CONFIG", writeConfig(t, sharedConfig))
	t.Setenv("CNN_TOP", "3")
	t.Setenv("CNN_TLS", "false")
	t.Setenv("CNN_PREFIX", "")
	t.Setenv("CNN_MIN_CONFIDENCE", "0.25")
	t.Setenv("CNN_MODEL", "env.zip")
	t.Setenv("CNN_SCHEDULE", "0 3,15 * * *\nmlp=@daily\n")
	expectFlags(t, configured(t, "serve", "--top", "4"), map[string]string{
		"top": "4", "tls": "false", "prefix": "007", "min-confidence": "0.25", "model": "env.zip",
	})
	expectFlags(t, configured(t, "learn"), map[string]string{
		"dir": "pets", "kinds": "linear|mlp", "group": "shared", "schedule": "0 3,15 * * *|mlp=@daily",
	})
	expectFlags(t, configured(t, "broker"), map[string]string{"dir": ""})
	expectFlags(t, configured(t, "send", "a.png"), map[string]string{"brokers": "a:9092,b:9092", "prefix": "007", "model": "", "top": "0"})
	expectFlags(t, configured(t, "predict", "--model", "m.zip", "a.png"), map[string]string{"min-confidence": "0"})

	// A flag hides those that it excludes.
	expectFlags(t, configured(t, "serve", "--models", "pets", "--broker-dir", "topics"), map[string]string{"model": "", "brokers": ""})
}

func TestAWrongSettingIsNamedWithItsOrigin(t *testing.T) {
	for text, want := range map[string]string{
		"tls: true\nmin_count: 3":     `cnn.yaml:2: "min_count" is no setting`,
		"serve:\n  window: hopping":   `cnn.yaml:2: "window" is no setting of cnn serve`,
		"sasl-password: sesame":       `"sasl-password" is no setting`,
		"size: soon":                  `cnn.yaml:1: invalid argument "soon" for "--size"`,
		"group: a\ngroup: b":          "line 2",
		"group: {name: a}":            "group must be a value",
		"stats: yes":                  "NAME: VALUE",
		"size = 1m":                   "NAME: VALUE",
		"group: a\n---\nsize: 1m":     "more than one",
		"brokers:":                    "cnn.yaml:1 is set but empty",
		"log-format: xml\nhop: never": `"never"`,
	} {
		runCLI(t, "stats", "--config", writeConfig(t, text)).expect(t, exitWrongUse, want)
	}
	runCLI(t, "stats", "--config", "nowhere.yaml").expect(t, exitWrongUse, "--config", "nowhere.yaml")
	t.Setenv("CNN_MIN_COUNT", "many")
	runCLI(t, "stats").expect(t, exitWrongUse, "$CNN_MIN_COUNT", `"many"`)
}

// Kubernetes sets NAME_PORT, NAME_PORT_80_TCP_ADDR, NAME_SERVICE_HOST and the like for each Service.
func TestNoFlagTakesAVariableThatMeansSomethingElse(t *testing.T) {
	injected := regexp.MustCompile(`_PORT(_|$)|_SERVICE_HOST$`)
	others := strings.Fields(`CNN_ISA CNN_HTTP_TOKEN CNN_SASL_PASSWORD CNN_OAUTH_CLIENT_SECRET CNN_SCHEMA_REGISTRY_PASSWORD
		CNN_DATASETS CNN_FORMATS CNN_PYTHON CNN_KAFKA CNN_CHROMIUM CNN_HUB CNN_ONNX_MODELS CNN_KAFKA_FULL CNN_KILLS_FULL
		CNN_CLIENTS_PYTHON CNN_REGISTRY`)
	for _, cmd := range newRootCommand().Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if variable := variableOf(flag.Name); cmd.Flag("config") != nil && (injected.MatchString(variable) || slices.Contains(others, variable)) {
				t.Errorf("cnn %s --%s would read $%s", cmd.Name(), flag.Name, variable)
			}
		})
	}
}

// jsonLog fails the test at a line that is not a record of the log.
func jsonLog(t *testing.T, text string) (records []map[string]any) {
	t.Helper()
	for line := range strings.Lines(text) {
		var record map[string]any
		if json.Unmarshal([]byte(line), &record) != nil || record["time"] == nil || record["level"] == nil || record["msg"] == nil {
			t.Fatalf("this is no JSON record: %s", line)
		}
		records = append(records, record)
	}
	return records
}

func TestAJSONLogHoldsTheLastErrorToo(t *testing.T) {
	t.Setenv("CNN_LOG_FORMAT", "json")
	records := jsonLog(t, runCLI(t, "serve", "--model", "missing.zip").expect(t, exitFailure).stderr)
	if len(records) != 2 || records[0]["--log-format"] != "$CNN_LOG_FORMAT" || records[1]["level"] != "ERROR" {
		t.Fatalf("got %v", records)
	}
	expect.Mentions(t, records[1]["msg"], "missing.zip")
	records = jsonLog(t, runCLI(t, "stats", "--log-level", "WARN", "--config", writeConfig(t, "hop: never")).expect(t, exitWrongUse).stderr)
	expect.Equal(t, "records", len(records), 1)
}
