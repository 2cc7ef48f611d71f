package zoo

import (
	"slices"
	"strings"

	"github.com/cnn/cnn/nn"
)

// Entry is an architecture of the zoo.
type Entry struct {
	nn.Architecture
	Summary    string
	Pretrained *Pretrained // nil if the zoo has no weights for it
}

// Pretrained describes an architecture's trained weights.
type Pretrained struct {
	Data       string  // what they were trained on
	Accuracy   float64 // top-1 on that data's held-out images, from 0 to 1
	Licence    string  // an SPDX identifier
	Bytes      int64   // of the download, or of the embedded zip
	Repository string  // on huggingface.co; empty if they are built in

	// The revision and the SHA-256 of its files are pinned, so that a name always means one model.
	revision, weightsSum, configSum string
}

// List gives every architecture, the simplest first.
func List() []Entry {
	entries := catalogue()
	if model, size, err := builtInLenet5(); err == nil && model.Scores != nil {
		entry := &entries[slices.IndexFunc(entries, func(e Entry) bool { return e.Name == "lenet5" })]
		entry.Pretrained.Accuracy, entry.Pretrained.Bytes = model.Scores.Accuracy, size
	}
	return entries
}

// The accuracies are timm's, at 224x224; docs/zoo.md gives the sources.
func catalogue() []Entry {
	digits, photos := nn.Shape{H: 28, W: 28, C: 1}, nn.Shape{H: 224, W: 224, C: 3}
	entry := func(name string, input nn.Shape, network nn.Layer, summary string, weights *Pretrained) Entry {
		return Entry{nn.Architecture{Name: name, Input: input, Network: network}, summary, weights}
	}
	timm := func(name, licence string, accuracy float64, bytes int64, revision, weightsSum, configSum string) *Pretrained {
		return &Pretrained{"ImageNet-1k", accuracy, licence, bytes, "timm/" + name, revision, weightsSum, configSum}
	}
	return []Entry{
		entry("mlp", digits, mlp(), "one hidden layer of 1,000", nil),
		entry("lenet5", digits, lenet5(), "the classic for digits", &Pretrained{Data: "MNIST", Licence: "MIT"}),
		entry("tiny", digits, tiny(), "for digits and other simple grey marks", nil),
		entry("thumbnail", digits, thumbnail(), "for small grey pictures", nil),
		entry("cnn14", nn.Shape{H: 200, W: 300, C: 3}, cnn14(), "a textbook network of 5x5 convolutions", nil),
		entry("small", nn.Shape{H: 64, W: 64, C: 3}, small(), "for photos, from scratch", nil),
		entry("mobilenetv3", photos, mobilenetV3(), "the least arithmetic of the backbones", timm(
			"mobilenetv3_large_100.ra_in1k", "Apache-2.0", 0.7577, 22058321, "96f46a1c52932f27492dff66c72378eb99b443a7",
			"f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
			"0823b9dd769e485a33b12783116b511ed7035961db29372c792577193e44f751")),
		entry("efficientnet_b0", photos, efficientNetB0(), "accurate for its size", timm(
			"efficientnet_b0.ra_in1k", "Apache-2.0", 0.7769, 21355344, "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
			"d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd",
			"c8146deb938c28e0e895b1d2d437d204aa757cb76a5d53c76120e259fe4efe92")),
		entry("resnet18", photos, resnet(basic, 2, 2, 2, 2), "the first to try for fine-tuning", timm(
			"resnet18.a1_in1k", "Apache-2.0", 0.7149, 46807446, "491b427b45c94c7fb0e78b5474cc919aff584bbf",
			"80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
			"a15887d36094642dbffa237f2c7b66101d7f8ab704c45981b9fafb107cd99d28")),
		entry("resnet34", photos, resnet(basic, 3, 4, 6, 3), "resnet18 at twice the depth", timm(
			"resnet34.a1_in1k", "Apache-2.0", 0.7642, 87278522, "0e8757122c4c09b15fb9300c0fd09b3fe89e28bf",
			"829a220f9529d2b1ffdc8719d3273463001e0daf411eaf1916865d9db62c0ed2",
			"51c481d69e2acf61cdda5e655f42083afdcf56d6cef03992cdd687ec0acf9d8a")),
		entry("resnet50", photos, resnet(bottleneck, 3, 4, 6, 3), "the most accurate here", timm(
			"resnet50.a1_in1k", "Apache-2.0", 0.8038, 102469840, "767268603ca0cb0bfe326fa87277f19c419566ef",
			"773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
			"ff00d936f02c3b5f9f80a169d651ed28f9b6dc9cb1fd0464f92da4761caaac50")),
		entry("vgg16", photos, vgg16(), "the large classic", timm(
			"vgg16.tv_in1k", "BSD-3-Clause", 0.7159, 553432986, "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
			"57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
			"2f504c53940e0fdec8898e2b846add0f540283d10c96ba8cd05024f672a1f9c5")),
	}
}

// find looks an architecture up by its name or timm's, in any letter case and with or without _ and -.
func find(name string) (Entry, bool) {
	plain := func(name string) string { return strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name)) }
	for _, entry := range catalogue() {
		timmName := entry.Name
		if entry.Pretrained != nil && entry.Pretrained.Repository != "" {
			timmName, _, _ = strings.Cut(strings.TrimPrefix(entry.Pretrained.Repository, "timm/"), ".")
		}
		if plain(name) == plain(entry.Name) || plain(name) == plain(timmName) {
			return entry, true
		}
	}
	return Entry{}, false
}

// names lists the architectures, or the models, for an error.
func names(pretrainedOnly bool) string {
	var list []string
	for _, entry := range catalogue() {
		if !pretrainedOnly {
			list = append(list, entry.Name)
		} else if entry.Pretrained != nil {
			list = append(list, prefix+entry.Name)
		}
	}
	return strings.Join(list, ", ")
}
