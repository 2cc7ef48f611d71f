package main

import (
	"fmt"

	"github.com/cnn/cnn/train"
)

const intervalNote = "In brackets are 95% intervals."

func withInterval(score float64, in train.Interval) string {
	return fmt.Sprintf("%s (%v)", percent(score), in)
}

// shareOf formats a share of so many images with its interval, or a dash if there are none.
func shareOf(share float64, images int) string {
	if images == 0 {
		return "-"
	}
	return withInterval(share, train.ShareInterval(share, images))
}
