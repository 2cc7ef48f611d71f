package zoo

import (
	"cmp"

	"github.com/cnn/cnn/nn"
)

// vit is a vision transformer.
type vit struct {
	vitSize
	patch, side int // in pixels; side is that of the pictures that the position embedding was learned on
	vitVariant
}

type vitSize struct{ width, depth, heads int }

type vitVariant struct {
	layerScale         float32 // its first value; zero for none
	registers          int
	patchPositionsOnly bool
	clip               bool       // a norm before the blocks in place of the patches' bias, and PyTorch's epsilon
	pooling            nn.Pooling // the class token if empty
}

func vits() map[string]vit {
	var (
		tiny, small, medium = vitSize{192, 12, 3}, vitSize{384, 12, 6}, vitSize{512, 12, 8}
		base, large         = vitSize{768, 12, 12}, vitSize{1024, 24, 16}

		plain           = vitVariant{}
		deit3           = vitVariant{layerScale: 1e-6, patchPositionsOnly: true}
		clip            = vitVariant{clip: true}
		dinov2          = vitVariant{layerScale: 1e-5}
		dinov2Registers = vitVariant{layerScale: 1e-5, registers: 4, patchPositionsOnly: true}
	)
	return map[string]vit{
		"vit_tiny_patch16_224":   {tiny, 16, 224, plain},
		"vit_tiny_patch16_384":   {tiny, 16, 384, plain},
		"vit_small_patch8_224":   {small, 8, 224, plain},
		"vit_small_patch16_224":  {small, 16, 224, plain},
		"vit_small_patch16_384":  {small, 16, 384, plain},
		"vit_small_patch32_224":  {small, 32, 224, plain},
		"vit_small_patch32_384":  {small, 32, 384, plain},
		"vit_base_patch8_224":    {base, 8, 224, plain},
		"vit_base_patch16_224":   {base, 16, 224, plain},
		"vit_base_patch16_384":   {base, 16, 384, plain},
		"vit_base_patch32_224":   {base, 32, 224, plain},
		"vit_base_patch32_384":   {base, 32, 384, plain},
		"vit_large_patch16_224":  {large, 16, 224, plain},
		"vit_large_patch16_384":  {large, 16, 384, plain},
		"vit_large_patch32_224":  {large, 32, 224, plain},
		"vit_large_patch32_384":  {large, 32, 384, plain},
		"deit_tiny_patch16_224":  {tiny, 16, 224, plain},
		"deit_small_patch16_224": {small, 16, 224, plain},
		"deit_base_patch16_224":  {base, 16, 224, plain},
		"deit_base_patch16_384":  {base, 16, 384, plain},

		"deit3_small_patch16_224":  {small, 16, 224, deit3},
		"deit3_small_patch16_384":  {small, 16, 384, deit3},
		"deit3_medium_patch16_224": {medium, 16, 224, deit3},
		"deit3_base_patch16_224":   {base, 16, 224, deit3},
		"deit3_base_patch16_384":   {base, 16, 384, deit3},
		"deit3_large_patch16_224":  {large, 16, 224, deit3},
		"deit3_large_patch16_384":  {large, 16, 384, deit3},

		"vit_base_patch16_clip_224":  {base, 16, 224, clip},
		"vit_base_patch16_clip_384":  {base, 16, 384, clip},
		"vit_base_patch32_clip_224":  {base, 32, 224, clip},
		"vit_base_patch32_clip_384":  {base, 32, 384, clip},
		"vit_base_patch32_clip_448":  {base, 32, 448, clip},
		"vit_large_patch14_clip_224": {large, 14, 224, clip},
		"vit_large_patch14_clip_336": {large, 14, 336, clip},

		"vit_small_patch14_dinov2":      {small, 14, 518, dinov2},
		"vit_base_patch14_dinov2":       {base, 14, 518, dinov2},
		"vit_large_patch14_dinov2":      {large, 14, 518, dinov2},
		"vit_small_patch14_reg4_dinov2": {small, 14, 518, dinov2Registers},
		"vit_base_patch14_reg4_dinov2":  {base, 14, 518, dinov2Registers},
		"vit_large_patch14_reg4_dinov2": {large, 14, 518, dinov2Registers},
	}
}

func (vit) classifier() string { return "head" }

func (v vit) features() nn.Layer {
	embed, norm := patches(v.width, v.patch), nn.LayerNormOp{Epsilon: 1e-6}
	if v.clip {
		embed, norm = embed.WithoutBias(), nn.LayerNorm()
	}
	tokens := nn.Tokens()
	tokens.Grid = nn.Pair{v.side / v.patch, v.side / v.patch}
	tokens.Registers, tokens.PatchPositionsOnly = v.registers, v.patchPositionsOnly

	attention := nn.Named("attn", nn.Sequential(nn.Named("qkv", nn.Conv(3*v.width, 1)), nn.Attention(v.heads), nn.Named("proj", nn.Conv(v.width, 1))))
	residual := func(number string, branch nn.Layer) nn.Layer {
		return nn.Residual(nn.Named("norm"+number, norm), branch, when(v.layerScale > 0, nn.Named("ls"+number, nn.LayerScale(v.layerScale))))
	}
	block := nn.Sequential(residual("1", attention), residual("2", perceptron(v.width)))
	return nn.Sequential(
		nn.Named("patch_embed.proj", embed), nn.Named("tokens", tokens), when(v.clip, nn.Named("norm_pre", norm)),
		numbered("blocks", v.depth, func(int) nn.Layer { return block }),
		nn.Named("norm", norm), nn.TokenPool(cmp.Or(v.pooling, nn.ClassToken)),
	)
}
