package main

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/servetest"
)

func TestDistill(t *testing.T) {
	inTrainingFolder(t)
	runCLI(t, trainArgs("--out", "teacher.zip")...).expect(t, exitDone)
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	servetest.Check(t, err)
	defer kafka.Close()
	brokers := strings.Join(kafka.ListenAddrs(), ",")
	runCLI(t, "send", "--brokers", brokers, "photos").expect(t, exitDone)
	for seed := range 5 {
		putFile(t, "inbox/"+string(rune('a'+seed))+".png", string(servetest.Picture(seed)))
	}
	distill := func(more ...string) outcome {
		return runCLI(t, append([]string{"distill", "--from", "teacher.zip", "--data", "photos", "--size", "8x8"}, more...)...)
	}

	type result struct {
		Accuracy        float64
		TeacherAccuracy float64 `json:"teacher_accuracy"`
		Agreement       float64
		TrainImages     int     `json:"train_images"`
		Unlabelled      int     `json:"unlabelled_images"`
		Rate            float64 `json:"images_per_second"`
		TeacherRate     float64 `json:"teacher_images_per_second"`
	}
	got := lastJSON[result](t, distill("--arch", "net.yaml", "--epochs", "8", "--lr", "0.02", "--json", "--brokers", brokers,
		"--unlabelled", "inbox", "--unlabelled", "kafka:infer@1h").expect(t, exitDone, "6 of 35 unlabelled images are left out"))
	expect.Equal(t, "the result", got, result{1, 1, 1, 24, 5, max(got.Rate, 1), max(got.TeacherRate, 1)})
	runCLI(t, "inspect", "model.zip").expect(t, exitDone, "taught by", "8x8x3")
	distill("--to", "model.zip", "--report", "report.html").expect(t, exitDone, "The teacher's accuracy is 100.0", "agree on", "images a second", "model-2.zip")

	distill("--to", "model.zip", "--out", "model.zip").expect(t, exitWrongUse, "would replace")
	distill("--unlabelled", "infer").expect(t, exitWrongUse, "kafka:TOPIC")
	distill("--unlabelled", "kafka:infer@1h..2h").expect(t, exitWrongUse, "earlier time")
	distill("--to", "model.zip", "--brokers", brokers, "--unlabelled", "kafka:misspelt").expect(t, exitFailure, "misspelt")
}
