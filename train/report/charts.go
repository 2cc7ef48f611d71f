package report

import (
	"cmp"
	"fmt"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// chart is a figure on the page. Its SVG holds no text of the user's.
type chart struct {
	Title string
	SVG   template.HTML
}

// The colours are those of page.css.
var (
	blue   = color.RGBA{0x25, 0x63, 0xeb, 0xff}
	orange = color.RGBA{0xd9, 0x48, 0x0f, 0xff}
	quiet  = color.RGBA{0x5b, 0x64, 0x72, 0xff}
	faint  = color.RGBA{0xe4, 0xe7, 0xec, 0xff}
)

// figure builds a chart, and keeps the first error.
type figure struct {
	*plot.Plot
	err error
}

func newFigure(x, y string) *figure {
	f := &figure{Plot: plot.New()}
	f.X.Label.Text, f.Y.Label.Text, f.BackgroundColor = x, y, nil
	sans := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 9}
	for _, axis := range []*plot.Axis{&f.X, &f.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color, axis.Label.Padding = sans, quiet, 4
		axis.Tick.Label.Font, axis.Tick.Label.Color = sans, quiet
		axis.Width, axis.Tick.Length, axis.Tick.Width = 0, 0, 0
		axis.Tick.Marker = ticks("%.4g", 1, 0)
	}
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = faint, faint
	grid.Horizontal.Width, grid.Vertical.Width = 0.75, 0.75
	f.Add(grid)
	return f
}

// ticks marks about five round values, no closer than least, and prints them times scale.
func ticks(format string, scale, least float64) plot.TickerFunc {
	return func(low, high float64) (marks []plot.Tick) {
		rough := max((high-low)/6, least, 1e-6)
		step := math.Pow(10, math.Floor(math.Log10(rough)))
		factors := []float64{1, 2, 5, 10}
		step *= factors[slices.IndexFunc(factors, func(factor float64) bool { return factor*step >= rough*0.999 })]
		for i := int(math.Ceil(low/step - 1e-6)); float64(i) <= high/step+1e-6; i++ {
			marks = append(marks, plot.Tick{Value: float64(i) * step, Label: fmt.Sprintf(format, float64(i)*step*scale)})
		}
		return marks
	}
}

func percentTicks() plot.Ticker { return ticks("%.4g%%", 100, 0) }

// line draws points, if there are any, and marks each unless they are many.
func (f *figure) line(colour color.Color, points plotter.XYs) {
	line, dots, err := plotter.NewLinePoints(points)
	if f.err = cmp.Or(f.err, err); err != nil || len(points) == 0 {
		return
	}
	line.Color, line.Width = colour, 1.5
	dots.GlyphStyle = draw.GlyphStyle{Color: colour, Radius: 2, Shape: draw.CircleGlyph{}}
	if f.Add(line); len(points) <= 30 {
		f.Add(dots)
	}
}

func render(titles []string, figures ...*figure) (charts []chart, err error) {
	for i, f := range figures {
		if f.err != nil {
			return nil, f.err
		}
		canvas := vgsvg.New(310, 205)
		f.Draw(draw.Crop(draw.New(canvas), 0, -4, 2, -4))
		var file strings.Builder
		if _, err := canvas.WriteTo(&file); err != nil {
			return nil, err
		}
		_, inside, _ := strings.Cut(file.String(), "<svg")
		charts = append(charts, chart{titles[i], template.HTML("<svg" + inside)})
	}
	return charts, nil
}

func curves(epochs []nn.Epoch) ([]chart, error) {
	if len(epochs) == 0 {
		return nil, nil
	}
	measured := func(of func(nn.Epoch) float64) (points plotter.XYs) {
		for i, epoch := range epochs {
			if value := of(epoch); value > 0 && value < 1e9 {
				points = append(points, plotter.XY{X: float64(i + 1), Y: value})
			}
		}
		return points
	}
	loss, accuracy := newFigure("Epoch", ""), newFigure("Epoch", "")
	loss.line(blue, measured(func(e nn.Epoch) float64 { return e.Loss }))
	loss.line(orange, measured(func(e nn.Epoch) float64 { return e.ValLoss }))
	accuracy.line(blue, measured(func(e nn.Epoch) float64 { return e.Accuracy }))
	accuracy.line(orange, measured(func(e nn.Epoch) float64 { return e.ValAccuracy }))
	loss.X.Tick.Marker, accuracy.X.Tick.Marker, accuracy.Y.Tick.Marker = ticks("%.0f", 1, 1), ticks("%.0f", 1, 1), percentTicks()
	loss.Y.Min, loss.Y.Max = 0, max(1.05*loss.Y.Max, 0.01)
	accuracy.Y.Min, accuracy.Y.Max = max(min(accuracy.Y.Min, 0.99)-0.1*(1-min(accuracy.Y.Min, 0.99)), 0), 1
	return render([]string{"Loss", "Accuracy"}, loss, accuracy)
}

func confidenceCharts(scores *train.Evaluation) ([]chart, error) {
	reliability := newFigure("Confidence", "Accuracy")
	reliability.X.Min, reliability.X.Max, reliability.Y.Min, reliability.Y.Max = 0, 1, 0, 1
	ideal := plotter.NewFunction(func(x float64) float64 { return x })
	ideal.Color, ideal.Dashes = quiet, []vg.Length{3, 3}
	var points plotter.XYs
	for _, bin := range scores.Reliability {
		points = append(points, plotter.XY{X: bin.Confidence, Y: bin.Accuracy})
	}
	dots, err := plotter.NewScatter(points)
	if err != nil {
		return nil, err
	}
	dots.GlyphStyleFunc = func(i int) draw.GlyphStyle {
		share := float64(scores.Reliability[i].Images) / float64(scores.Images)
		return draw.GlyphStyle{Color: color.NRGBA{blue.R, blue.G, blue.B, 0xb0}, Radius: vg.Length(1.5 + 9*math.Sqrt(share)), Shape: draw.CircleGlyph{}}
	}
	reliability.Add(ideal, dots)

	risk := newFigure("Coverage, surest images first", "Error rate")
	risk.line(orange, riskByCoverage(scores.Answers))
	risk.X.Min, risk.Y.Min, risk.Y.Max = 0, 0, min(max(1.1*risk.Y.Max, 0.01), 1)
	for _, axis := range []*plot.Axis{&reliability.X, &reliability.Y, &risk.X, &risk.Y} {
		axis.Tick.Marker = percentTicks()
	}
	return render([]string{"Accuracy at each confidence, sized by images", "Errors among the answers"}, reliability, risk)
}

// riskByCoverage gives the error rate of the surest 2%, 4% and so on of the answers.
func riskByCoverage(answers []train.Answer) (points plotter.XYs) {
	const steps = 50
	surestFirst := slices.SortedStableFunc(slices.Values(answers), func(a, b train.Answer) int { return cmp.Compare(b.Confidence, a.Confidence) })
	mistakes := 0.0
	for i, answer := range surestFirst {
		if !answer.Right() {
			mistakes++
		}
		if taken := i + 1; taken*steps/len(answers) > i*steps/len(answers) {
			points = append(points, plotter.XY{X: float64(taken) / float64(len(answers)), Y: mistakes / float64(taken)})
		}
	}
	return points
}
