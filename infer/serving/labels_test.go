package serving

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/cnn/cnn/internal/expect"
)

func TestMetricsCountAnImageOnceAndEachOfItsLabels(t *testing.T) {
	metrics := newMetrics()
	metrics.Delivered("http", []Answer{
		{Model: "m", Label: "a", Labels: []string{"a", "b"}},
		{Model: "m", Label: "b", Labels: []string{"b"}},
		{Model: "m", Label: "a", Labels: []string{}},
		{Model: "m", Label: Unknown, Labels: []string{"b"}, Abstained: true},
	}, func(int) time.Time { return time.Now() })
	expect.Equal(t, "predictions", metrics.counts()["m"], map[string]int64{"a": 1, "b": 1, "(none)": 1, Unknown: 1})
	expect.Equal(t, "the label b", testutil.ToFloat64(metrics.labels.WithLabelValues("m", "b")), 2)
}
