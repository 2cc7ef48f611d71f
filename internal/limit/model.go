package limit

// Models.
const (
	// Layers is the most layers in a network. ResNet-50 has 175.
	Layers = 10_000
	// Parameters is the most values in all of a network's weights. VGG-16 has 138 million.
	Parameters = 1 << 29
	// Labels is the most classes that a model tells apart.
	Labels = 1 << 20
	// NameBytes is the longest name of a layer.
	NameBytes = 1 << 10
	// DescriptionBytes is the largest model.json, safetensors header or checkpoint state.
	DescriptionBytes = 64 << 20
	// HubWeightsBytes is the largest file of weights from a model hub.
	HubWeightsBytes int64 = 4*Parameters + DescriptionBytes
	// ArchitectureBytes is the largest YAML architecture, and the largest configuration from a model hub.
	ArchitectureBytes = 1 << 20
	// ModelExpansion is how many times the size of a model zip one of its entries may unpack to.
	ModelExpansion = 100
	// TrainingHashes is the most images whose hashes a model keeps.
	TrainingHashes = 1 << 26
	// Fingerprints is the most perceptual hashes that a model keeps. A training image has up to two.
	Fingerprints = 1 << 20
	// HeldOutHashes is the most held-out images whose hashes a model keeps.
	HeldOutHashes = 1 << 20
)
