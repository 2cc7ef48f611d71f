package main

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/cnn/cnn/infer/secret"
)

// openSecret follows the file that a flag names, or else gives an environment variable. With neither it returns nil.
func openSecret(log *slog.Logger, flag, file, variable string) (func() string, error) {
	if file != "" {
		current, err := secret.Text(file, log)
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", flag, err)
		}
		return current, nil
	}
	if text := os.Getenv(variable); text != "" {
		return func() string { return text }, nil
	}
	return nil, nil
}
