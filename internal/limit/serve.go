package limit

// Serving.
const (
	// RecordImageBytes is the largest image file that a topic of ours, or an HTTP request, has room for.
	RecordImageBytes = 32 << 20
	// RecordBytes is the largest record or request: such an image in base64, with its key and headers.
	RecordBytes = RecordImageBytes*4/3 + 1<<20
	// BatchBytes is the most that a compressed batch of records may hold once decompressed.
	BatchBytes = 64 << 20
	// RecordValues is the most fields and items in an Avro or Protobuf record, and the most fields in a JSON object.
	RecordValues = 100_000
	// ConnectSchemaBytes is the longest schema of a Kafka Connect envelope that is searched for the image's field.
	ConnectSchemaBytes = 256 << 10
	// EchoedBytes is the most that a record's key and headers may hold. Its answer repeats them, and
	// must itself fit a topic with Kafka's default limit.
	EchoedBytes = 256 << 10
	// IDBytes is the longest id of an image.
	IDBytes = 4 << 10
	// KeyBytes is the longest key of an image in a store, which is S3's own limit.
	KeyBytes = 1 << 10
	// AnswerClasses is the most classes listed in one answer.
	AnswerClasses = 1000
	// WindowOverlap is the most hopping windows that one record may fall into.
	WindowOverlap = 1000
)
