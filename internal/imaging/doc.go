// Package imaging turns image files into grey or RGB bytes of a given size, and warps those.
//
//	file --View--> Picture --Resizer.Fit--> [H,W,C] bytes --Warper.Warp--> [H,W,C] bytes
//
// A [Target] says what is wanted. [View] checks the file's header against the limits, waits for memory,
// decodes it and reads its EXIF orientation. The [Picture] stays as its decoder left it, since resizing
// turns it upright and converts its colours at almost no cost.
//
// A decoder of ours is a package under this one, and imports nothing from it. A file here, such as
// decode_png.go, makes it an entry of the table in format.go. Other formats come from package image.
package imaging
