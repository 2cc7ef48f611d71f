package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/infer/registry"
	"github.com/cnn/cnn/infer/secret"
	"github.com/cnn/cnn/infer/store"
	"github.com/cnn/cnn/infer/stream"
)

// registryFlags say how to reach a schema registry.
type registryFlags struct{ urls, user, passwordFile, caFile string }

func (f *registryFlags) register(cmd *cobra.Command, purpose string) {
	flags := cmd.Flags()
	flags.StringVar(&f.urls, "schema-registry", "", "`URL,...` of a schema registry, "+purpose)
	flags.StringVar(&f.user, "schema-registry-user", "", "`name` or API key to log in to the registry with")
	flags.StringVar(&f.passwordFile, "schema-registry-password-file", "", "`file` that holds its password (else $CNN_SCHEMA_REGISTRY_PASSWORD)")
	flags.StringVar(&f.caFile, "schema-registry-ca", "", "PEM `file` of the authority that signed the registry's certificate")
}

// client returns nil if no registry is named.
func (f *registryFlags) client(cmd *cobra.Command) (_ *registry.Client, err error) {
	config, log := registry.Config{URLs: strings.Fields(strings.ReplaceAll(f.urls, ",", " ")), User: f.user}, newLogger(cmd)
	if len(config.URLs) == 0 {
		return nil, nil
	}
	if config.Password, err = openSecret(log, "schema-registry-password-file", f.passwordFile, "CNN_SCHEMA_REGISTRY_PASSWORD"); err != nil {
		return nil, err
	}
	if (f.user == "") != (config.Password == nil) {
		return nil, usagef("a login needs both --schema-registry-user and a password, in $CNN_SCHEMA_REGISTRY_PASSWORD or --schema-registry-password-file")
	}
	if f.caFile != "" {
		if config.Authorities, err = secret.Authorities(f.caFile, log); err != nil {
			return nil, fmt.Errorf("--schema-registry-ca: %w", err)
		}
	}
	client, err := registry.New(config)
	if err != nil {
		return nil, usageError{err}
	}
	return client, nil
}

// recordFlags say how a server reads images and writes predictions.
type recordFlags struct {
	registry   registryFlags
	imagesFrom string
	records    stream.Records
}

func (f *recordFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.records.ImageField, "image-field", "", "`field` of a record that holds the image, with dots if nested (default: image, else the only one of bytes)")
	flags.StringVar(&f.imagesFrom, "images-from", "", "let a record name its image by key in `DIR|s3://BUCKET/PREFIX`")
	flags.StringVar(&f.records.KeyField, "key-field", "", "`field` of a record that holds that key (default: key)")
	flags.StringVar((*string)(&f.records.OutSchema), "out-schema", "", "write predictions with a registered schema in this `format`: avro, protobuf or json")
	f.registry.register(cmd, "to read Avro and Protobuf, and for --out-schema")
}

func (f *recordFlags) open(cmd *cobra.Command) (records stream.Records, err error) {
	records = f.records
	if records.Registry, err = f.registry.client(cmd); err != nil {
		return records, err
	}
	if f.imagesFrom != "" {
		if records.ImagesFrom, err = store.New(cmd.Context(), f.imagesFrom); err != nil {
			return records, err
		}
	}
	if err := records.Validate(); err != nil {
		return records, usageError{err}
	}
	return records, nil
}
