package report

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"html/template"
	"image"
	"image/jpeg"
	"slices"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/explain"
	"github.com/cnn/cnn/train"
)

const (
	mostCards   = 24
	pictureSide = 192
)

// card is one image on the page. One whose file can no longer be read has no picture.
type card struct {
	File, Label   string
	Picture, Heat template.URL
	Other         string  // the class that it is taken for, or the split that it is in
	Confidence    float64 // of a mistake
	Explained     string  // the label of a multi-label mistake that Heat is for
	LooksLike     string  // of a mistake whose label is among the suspects
}

// newCard shows what a network with the given preprocessing sees of image i. It gives that frame too, or nil.
func newCard(images *data.Set, i int, pre data.Preprocess) (card, image.Image) {
	result := card{File: images.Name(i), Label: joined(images.LabelNames(i))}
	file, err := images.Bytes(i)
	if err != nil {
		return result, nil
	}
	frame, err := explain.Frame(file, pre, pictureSide)
	if err == nil {
		result.Picture = embedded(frame)
	}
	return result, frame
}

func embedded(picture image.Image) template.URL {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, picture, &jpeg.Options{Quality: 85}) // It fails only on a vast picture or a bad writer.
	return template.URL("data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(file.Bytes()))
}

// addMistakes shows the most confident mistakes, each with the heat map for its answer.
func (p *page) addMistakes(ctx context.Context) error {
	images, answers := p.Scores.Scored, p.Scores.Answers
	var wrong []int
	for i, answer := range answers {
		if !answer.Right() {
			wrong = append(wrong, i)
		}
	}
	slices.SortStableFunc(wrong, func(i, j int) int { return cmp.Compare(answers[j].Confidence, answers[i].Confidence) })
	p.Wrong = len(wrong)
	explainer, err := explain.New(p.Model)
	if err == nil {
		p.Layer = explainer.Layer()
	} else if !errors.Is(err, explain.ErrNoMap) {
		return err
	}
	for _, i := range first(mostCards, wrong) {
		if err := ctx.Err(); err != nil {
			return err
		}
		mistake, frame := newCard(images, i, p.Model.Preprocess)
		given, explained := p.describeAnswer(answers[i])
		mistake.Other, mistake.Confidence = joined(given), float64(answers[i].Confidence)
		if p.Model.MultiLabel {
			mistake.Explained = p.Model.Labels[explained]
		}
		if file, err := images.Bytes(i); err == nil && frame != nil && explainer != nil {
			heat, err := explainer.Heat(file, explained)
			if err != nil {
				return err
			}
			mistake.Heat = embedded(heat.Over(frame))
		}
		p.Mistakes = append(p.Mistakes, mistake)
	}
	return nil
}

// describeAnswer names the classes of a wrong answer, and picks one to explain: one given wrongly, or else one missed.
func (p *page) describeAnswer(answer train.Answer) (given []string, explained int) {
	if !p.Model.MultiLabel {
		return []string{p.Model.Labels[answer.Predicted]}, answer.Predicted
	}
	for _, label := range answer.Given {
		given = append(given, p.Model.Labels[label])
	}
	return given, append(answer.Extra(), answer.Missed()...)[0]
}

func joined(labels []string) string { return cmp.Or(strings.Join(labels, " + "), "no label") }

// markSuspectMistakes points out the mistakes in which the label, and not the model, may be wrong.
func (p *page) markSuspectMistakes() {
	for i, mistake := range p.Mistakes {
		for _, suspect := range p.Suspects {
			if suspect.File == mistake.File {
				p.Mistakes[i].LooksLike = suspect.LooksLike
			}
		}
	}
}
