package quote

import "strconv"

// Count puts a number before a noun, which takes an s unless the number is one.
func Count(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}
