//go:build emulate_vnni

package dispatch

import _ "github.com/cnn/cnn/internal/kernel/vnni" // for tests
