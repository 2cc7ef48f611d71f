package limit

// TIFF files.
const (
	// TIFFBytes is the most that the strips or tiles of a page may unpack to.
	TIFFBytes = 4 << 30
	// TIFFSamples is the most bands, which is above what a hyperspectral camera has.
	TIFFSamples = 1 << 10
)
