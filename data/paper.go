package data

import (
	"slices"
)

// darkestPaper is the least brightness of a border that counts as paper.
const darkestPaper = 96

// paperLevel returns the mean of a picture's border, and whether that is paper with darker marks on it.
func paperLevel(pixels []uint8, row, channels int) (level int, ok bool) {
	total, count := sum(pixels[:row])+sum(pixels[len(pixels)-row:]), 2*row
	for start := row; start < len(pixels)-row; start += row {
		total += sum(pixels[start:][:channels]) + sum(pixels[start+row-channels:][:channels])
		count += 2 * channels
	}
	level = (total + count/2) / count
	return level, level >= darkestPaper && total*len(pixels) >= sum(pixels)*count
}

// negate makes the paper black and the darkest ink white, however grey the photograph of them was.
func negate(pixels []uint8, paper int) {
	const faintestInk = 32 // a blank page's noise is not stretched into marks
	contrast := max(paper-int(slices.Min(pixels)), faintestInk)
	for i, pixel := range pixels {
		pixels[i] = clampByte((paper - int(pixel)) * 255 / contrast)
	}
}

func sum(pixels []uint8) (total int) {
	for _, pixel := range pixels {
		total += int(pixel)
	}
	return total
}
