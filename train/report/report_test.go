package report

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var hostile = []string{`<script>document.title="taken"</script>`, `"><img src=x onerror=alert(1)>`, `</style></svg>{{.}} &amp; 猫`}

// marked is a 24x24 picture of noise, with a bar whose colour says its class.
func marked(class int, random *rand.Rand) *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, 24, 24))
	bar := random.IntN(16)
	for i := range 24 * 24 {
		levels := [3]uint8{uint8(random.IntN(120)), uint8(random.IntN(120)), uint8(random.IntN(120))}
		if y := i / 24; y >= bar && y < bar+8 {
			levels[class%3] = 255
		}
		picture.SetRGBA(i%24, i/24, color.RGBA{levels[0], levels[1], levels[2], 255})
	}
	return picture
}

// faultySet has a wrong label on each side, a copy and a near copy across them, a conflict and a broken file.
func faultySet() *data.Set {
	random := rand.New(rand.NewPCG(1, 1))
	var examples []data.Example
	add := func(name string, class int, part data.Part, picture image.Image) {
		examples = append(examples, data.Example{Name: name + hostile[1], Class: hostile[class], Part: part, Image: picture})
	}
	for i := range 150 {
		add(fmt.Sprint(i), i%3, []data.Part{data.Train, data.Validation}[i/120], marked(i%3, random))
	}
	add("wrong in train", 0, data.Train, marked(1, random))
	add("wrong in val", 2, data.Validation, marked(0, random))
	add("copy", 0, data.Validation, examples[0].Image)
	near := *examples[1].Image.(*image.RGBA)
	near.Pix = slices.Clone(near.Pix)
	near.Pix[0]++
	add("near copy", 1, data.Validation, &near)
	add("conflict", 0, data.Train, examples[2].Image)
	return must(data.New(append(examples, data.Example{Name: "broken" + hostile[0], Class: hostile[0], Read: func() ([]byte, error) { return []byte("no"), nil }})))
}

func faultyReport(t *testing.T) *Report {
	t.Helper()
	images := faultySet()
	network := nn.Sequential(nn.Conv(8, 3, nn.Stride(2)), nn.ReLU(), nn.GlobalAvgPool(), nn.Dense(nn.Classes))
	model := must(train.Fit(t.Context(), network, images, train.Epochs(10), train.LearningRate(0.03), train.Augment()))
	return must(New(t.Context(), Config{Model: model, Images: images, ToScore: images, ModelName: hostile[0], DataName: hostile[2]}))
}

func written(t *testing.T, r *Report) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := r.Write(&file); err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(file.Bytes(), []byte("ZgotmplZ")) {
		t.Error("the template refused a value")
	}
	return file.Bytes()
}

func TestAReportFindsThePlantedFaults(t *testing.T) {
	r := faultyReport(t)
	plain := func(name string) string { return strings.TrimSuffix(name, hostile[1]) }
	var suspects, leaks []string
	for _, suspect := range r.Suspects {
		suspects = append(suspects, plain(suspect.File))
	}
	for _, group := range r.page.Leaks.Shown {
		leaks = append(leaks, fmt.Sprint(plain(group.Files[0].File), "=", plain(group.Files[1].File), " ", group.Identical))
	}
	if slices.Sort(suspects); !slices.Equal(suspects, []string{"conflict", "wrong in train", "wrong in val"}) {
		t.Errorf("the suspects are %q", suspects)
	}
	if !slices.Equal(leaks, []string{"0=copy true", "1=near copy false"}) || r.page.Conflicts.Count != 1 || len(r.page.Skipped) != 1 {
		t.Errorf("leaks %q, %d conflicts, skipped %v", leaks, r.page.Conflicts.Count, r.page.Skipped)
	}
	if mistakes := r.page.Mistakes; len(mistakes) != 1 || plain(mistakes[0].File) != "wrong in val" || mistakes[0].Other != hostile[0] || mistakes[0].Heat == "" {
		t.Errorf("%d mistakes, want the wrong label with a heat map", len(mistakes))
	}
	for _, text := range []string{r.page.Model.Version(), "Suspect label", "95% interval " + r.page.Scores.Intervals().Accuracy.String()} {
		if !bytes.Contains(written(t, r), []byte(text)) {
			t.Errorf("the page lacks %q", text)
		}
	}
	if page := written(t, r); bytes.Contains(page, []byte("<script")) || bytes.Contains(page, []byte("<img src=x")) {
		t.Error("a name became markup")
	}
}

func TestAnUntrainedDenseModelOfManyClassesHasAReport(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var pictures []image.Image
	var classes []string
	for class := range mostInMatrix + 15 {
		pictures, classes = append(pictures, marked(class, random)), append(classes, fmt.Sprint(class))
	}
	images := must(data.FromImages(pictures, classes))
	model := must(nn.Build(nn.Dense(nn.Classes), data.Preprocess{Height: 4, Width: 4, Channels: 3}, classes))
	model.History = []nn.Run{{Epochs: []nn.Epoch{{}}}}
	for text, scored := range map[string]*data.Set{"The 15 classes with the fewest": images, "no feature map": images.Subset([]int{3}), "has no score": nil} {
		if !bytes.Contains(written(t, must(New(t.Context(), Config{Model: model, Images: images, ToScore: scored}))), []byte(text)) {
			t.Errorf("the page lacks %q", text)
		}
	}
}

func TestThePageInChromium(t *testing.T) {
	browser := os.Getenv("CNN_CHROMIUM")
	if browser == "" {
		t.Skip("set CNN_CHROMIUM to Chromium's path")
	}
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, written(t, faultyReport(t)), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser), chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	if err := chromedp.Do(ctx, chromedp.Navigate("file://"+filepath.ToSlash(path))); err != nil {
		t.Fatal(err)
	}
	for _, section := range []string{"classes", "confusion", "suspects"} {
		shown := must(chromedp.Run(ctx, chromedp.Text(chromedp.CSS("#"+section))))
		for _, name := range hostile {
			if !strings.Contains(shown, name) {
				t.Errorf("the section %s lacks %q:\n%s", section, name, shown)
			}
		}
	}
	for _, claim := range []string{
		`document.title.startsWith("<script>")`,
		`!document.querySelector("script, [onerror], link, [src]:not([src^='data:']), a:not([href^='#'])")`,
		`[...document.links].every(link => document.querySelector(link.hash))`,
		`document.images.length == 11 && [...document.images].every(image => image.naturalWidth > 0)`,
		`[...document.querySelectorAll("svg")].filter(chart => chart.clientHeight > 150).length == 4`,
		`document.querySelectorAll(".matrix tbody td").length == 9`,
		`document.documentElement.scrollWidth <= innerWidth`,
	} {
		if !must(chromedp.Run(ctx, chromedp.Evaluate[bool](claim))) {
			t.Errorf("this is false: %s", claim)
		}
	}
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(360, 740)); err != nil {
		t.Fatal(err)
	}
	const cutOnAPhone = `[...document.querySelectorAll("html, section, .name, .matrix bdi")].filter(e => e.scrollWidth > e.clientWidth + 1 ||
		e.matches("bdi") && e.scrollHeight > e.clientHeight + 2).map(e => e.outerHTML.slice(0, 80)).join("\n")`
	if cut := must(chromedp.Run(ctx, chromedp.Evaluate[string](cutOnAPhone))); cut != "" {
		t.Errorf("on a phone, these are cut:\n%s", cut)
	}
}

func TestAPreviewShowsWhatTheLoaderGives(t *testing.T) {
	sheet, plan, err := Preview(t.Context(), nil, faultySet(), train.Size(64, 128), train.Augment(data.Flip()))
	if err != nil || plan.Augment != "flip" {
		t.Fatal(plan, err)
	}
	plain, mirrored := 0, 0
	for column := 1; column < 8; column++ {
		same, reversed := true, true
		for x := range 128 {
			first, left := sheet.At(4+x, 20), 12+132*column
			same, reversed = same && first == sheet.At(left+x, 20), reversed && first == sheet.At(left+127-x, 20)
		}
		if same && !reversed {
			plain++
		} else if reversed && !same {
			mirrored++
		}
	}
	if plain+mirrored != 7 || min(plain, mirrored) == 0 {
		t.Errorf("of seven changed pictures, %d are plain and %d mirrored", plain, mirrored)
	}
}
