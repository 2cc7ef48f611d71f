package limit

// Images and data sets.
const (
	// ImagePixels is the most pixels in one picture, checked from its header.
	ImagePixels = 1 << 27
	// ImageSide is the longest side of a picture.
	ImageSide = 1<<16 - 1
	// ImageBytes is the largest image file.
	ImageBytes = 256 << 20
	// InputSide is the longest side that pictures are resized to.
	InputSide = 1 << 13
	// DataEntries is the most files in a folder or an archive, and the most rows in an IDX or CSV file.
	DataEntries = 5_000_000
	// ArchiveBytes is the most that an archive may unpack to.
	ArchiveBytes int64 = 128 << 30
	// SpillBytes is the most that one set keeps, in a temporary file, of the photos beyond its cache.
	SpillBytes int64 = 32 << 30
	// SampleBytes is the most that is kept, in a temporary file, of the images on a stretch of a topic.
	SampleBytes int64 = 16 << 30
	// TableBytes is the largest IDX or CSV file, unpacked. Its pixels are held in memory.
	TableBytes = 1<<31 - 1
	// RowBytes is the longest row of a CSV file.
	RowBytes = 16 << 20
)
