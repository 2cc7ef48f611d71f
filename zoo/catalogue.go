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

	member member // the row of a family that Network is made of, if any
}

// MultiplyAdds is the arithmetic that one image costs, with ImageNet's classes for a backbone and else with ten.
func (e Entry) MultiplyAdds() (int64, error) {
	classes := 10
	if e.member != nil {
		classes = imageNetClasses
	}
	outline, err := nn.Measure(e.Network, e.Input, classes)
	return outline.MultiplyAdds, err
}

// Pretrained describes an architecture's trained weights.
type Pretrained struct {
	Data       string  // what they were trained on
	Accuracy   float64 // top-1 on that data's held-out images, from 0 to 1; 0 if there is no figure
	Licence    string  // an SPDX identifier
	Bytes      int64   // of the download, or of the embedded zip
	Repository string  // on huggingface.co; empty if they are built in

	// The revision and the SHA-256 of its files are pinned, so that a name always means one model.
	revision, weightsSum, configSum string
}

// List gives every architecture, the simplest first.
func List() []Entry {
	entries := catalogue()
	if model, err := builtInLenet5(); err == nil && model.Scores != nil {
		entry := &entries[slices.IndexFunc(entries, func(e Entry) bool { return e.Name == "lenet5" })]
		entry.Pretrained.Accuracy, entry.Pretrained.Bytes = model.Scores.Accuracy, int64(len(lenet5Zip))
	}
	return entries
}

var photos = nn.Shape{H: 224, W: 224, C: 3}

// The accuracies are timm's, at each entry's size; docs/zoo.md gives the sources.
func catalogue() []Entry {
	digits, rows := nn.Shape{H: 28, W: 28, C: 1}, members()
	entry := func(name string, input nn.Shape, network nn.Layer, summary string, weights *Pretrained) Entry {
		return Entry{nn.Architecture{Name: name, Input: input, Network: network}, summary, weights, nil}
	}
	backbone := func(name string, input nn.Shape, row member, summary string, weights *Pretrained) Entry {
		return Entry{nn.Architecture{Name: name, Input: input, Network: classifying(row)}, summary, weights, row}
	}
	timm := func(name, trainedOn, licence string, accuracy float64, bytes int64, revision, weightsSum, configSum string) *Pretrained {
		return &Pretrained{trainedOn, accuracy, licence, bytes, "timm/" + name, revision, weightsSum, configSum}
	}
	dinov2 := vits()["vit_small_patch14_dinov2"]
	dinov2.pooling = nn.ClassAndMean
	return []Entry{
		entry("mlp", digits, mlp(), "one hidden layer of 1,000", nil),
		entry("lenet5", digits, lenet5(), "the classic for digits", &Pretrained{Data: "MNIST", Licence: "MIT"}),
		entry("tiny", digits, tiny(), "for digits and other simple grey marks", nil),
		entry("thumbnail", digits, thumbnail(), "for small grey pictures", nil),
		entry("cnn14", nn.Shape{H: 200, W: 300, C: 3}, cnn14(), "a textbook network of 5x5 convolutions", nil),
		entry("small", nn.Shape{H: 64, W: 64, C: 3}, small(), "a plain network for photos", nil),
		entry("wide", nn.Shape{H: 64, W: 64, C: 3}, wide(), "for photos, from scratch", nil),
		backbone("mobilenetv4_small", photos, rows["mobilenetv4_conv_small"], "the least arithmetic of the backbones", timm(
			"mobilenetv4_conv_small.e2400_r224_in1k", "ImageNet-1k", "Apache-2.0", 0.7376, 15223016, "331fb803779522b685cf942e15f914fb6741c1eb",
			"7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
			"ecd20bcf1287aaa88129a736d188904d0b134c96e152b55b241be895657fe41a")),
		backbone("mobilenetv3", photos, rows["mobilenetv3_large_100"], "little arithmetic, for phones", timm(
			"mobilenetv3_large_100.ra_in1k", "ImageNet-1k", "Apache-2.0", 0.7577, 22058321, "96f46a1c52932f27492dff66c72378eb99b443a7",
			"f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
			"0823b9dd769e485a33b12783116b511ed7035961db29372c792577193e44f751")),
		backbone("efficientnet_b0", photos, rows["efficientnet_b0"], "accurate for its size", timm(
			"efficientnet_b0.ra_in1k", "ImageNet-1k", "Apache-2.0", 0.7769, 21355344, "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
			"d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd",
			"c8146deb938c28e0e895b1d2d437d204aa757cb76a5d53c76120e259fe4efe92")),
		backbone("efficientnetv2_s", nn.Shape{H: 300, W: 300, C: 3}, rows["tf_efficientnetv2_s"], "accurate, on larger pictures", timm(
			"tf_efficientnetv2_s.in21k_ft_in1k", "ImageNet-21k, then 1k", "Apache-2.0", 0, 86523256, "ea9abc143ea2b9d8e1ec1de277bce02149b9cf0e",
			"6f1933fb6c0d760eae03863ad0110570393e16c0610f8fe94dc9f978e52ec59c",
			"dc47b5c54ec8021e3ef2e02972d8c80ba91ec2fa6bf6b8e76566bf1a4f398c23")),
		backbone("resnet18", photos, rows["resnet18"], "quick to fine-tune in every layer", timm(
			"resnet18.a1_in1k", "ImageNet-1k", "Apache-2.0", 0.7149, 46807446, "491b427b45c94c7fb0e78b5474cc919aff584bbf",
			"80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
			"a15887d36094642dbffa237f2c7b66101d7f8ab704c45981b9fafb107cd99d28")),
		backbone("resnet34", photos, rows["resnet34"], "resnet18 at twice the depth", timm(
			"resnet34.a1_in1k", "ImageNet-1k", "Apache-2.0", 0.7642, 87278522, "0e8757122c4c09b15fb9300c0fd09b3fe89e28bf",
			"829a220f9529d2b1ffdc8719d3273463001e0daf411eaf1916865d9db62c0ed2",
			"51c481d69e2acf61cdda5e655f42083afdcf56d6cef03992cdd687ec0acf9d8a")),
		backbone("resnet50", photos, rows["resnet50"], "the usual baseline", timm(
			"resnet50.a1_in1k", "ImageNet-1k", "Apache-2.0", 0.8038, 102469840, "767268603ca0cb0bfe326fa87277f19c419566ef",
			"773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
			"ff00d936f02c3b5f9f80a169d651ed28f9b6dc9cb1fd0464f92da4761caaac50")),
		backbone("convnext_tiny", photos, rows["convnext_tiny"], "strong features, and accurate", timm(
			"convnext_tiny.fb_in22k_ft_in1k", "ImageNet-22k, then 1k", "Apache-2.0", 0.8290, 114374272, "bc48a87f119bae1b06418f5340bfa97ef75d4609",
			"77b619e187de71bce58721689da0c009e84cc20677293d7d43105307e34d868a",
			"05b31a3e4e2f16a1ad61f64ea4b34ba2e17fb10e72c48490de088b92b97a6151")),
		backbone("dinov2_small", photos, dinov2, "the best features for a few images; no head", timm(
			"vit_small_patch14_dinov2.lvd142m", "LVD-142M, unlabelled", "Apache-2.0", 0, 88240510, "4610ca143709d58a633b6397a74412c2c3842454",
			"04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
			"b651fc1b08edf7d1c15a121cbb3270c802bd87901cfd4860d7ecb286e7d52a05")),
		backbone("vgg16", photos, rows["vgg16"], "the large classic", timm(
			"vgg16.tv_in1k", "ImageNet-1k", "BSD-3-Clause", 0.7159, 553432986, "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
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
