package quote

import (
	"fmt"
	"time"
)

// About gives an estimated time in words, without the digits that it cannot support.
func About(d time.Duration) string {
	switch {
	case d >= 100*time.Minute:
		return fmt.Sprintf("about %.0f hours", d.Hours())
	case d >= 100*time.Second:
		return fmt.Sprintf("about %.0f minutes", d.Minutes())
	case d >= 5*time.Second:
		return fmt.Sprintf("about %.0f seconds", d.Round(5*time.Second).Seconds())
	}
	return "a few seconds"
}
