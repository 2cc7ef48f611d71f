// Package device turns a device's name into its back end. No other package names a back end.
package device

import "github.com/cnn/cnn/internal/backend/cpu"

// CPU is the host's processor, which is always there.
var CPU cpu.Device
