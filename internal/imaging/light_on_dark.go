package imaging

import "slices"

// darkestBackground is the least brightness of a border that counts as a light background.
const darkestBackground = 96

// LightBackground returns the mean of a picture's border, and whether that is a light background with darker marks on it.
func LightBackground(pixels []uint8, row, channels int) (level int, ok bool) {
	total, count := sum(pixels[:row])+sum(pixels[len(pixels)-row:]), 2*row
	for start := row; start < len(pixels)-row; start += row {
		total += sum(pixels[start:][:channels]) + sum(pixels[start+row-channels:][:channels])
		count += 2 * channels
	}
	level = (total + count/2) / count
	return level, level >= darkestBackground && total*len(pixels) >= sum(pixels)*count
}

// invert makes the background black and the darkest mark white, however grey the photograph of them was.
func invert(pixels []uint8, background int) {
	const leastContrast = 32 // a blank page's noise is not stretched into marks
	contrast := max(background-int(slices.Min(pixels)), leastContrast)
	gain := 255<<24/contrast + 1 // so fine that the product is the exact quotient
	for i, pixel := range pixels {
		pixels[i] = uint8(max(background-int(pixel), 0) * gain >> 24)
	}
}
