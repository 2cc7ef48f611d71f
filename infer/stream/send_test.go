package stream

import (
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// An intake's offset readers do this. The race detector sees it if the options share anything that is written to.
func TestClientsCanBeMadeAtOnceFromTheProducersOptions(t *testing.T) {
	options := imageProducer()
	var making sync.WaitGroup
	for range 4 {
		making.Go(func() {
			client, err := kgo.NewClient(options...)
			if err != nil {
				t.Error(err)
				return
			}
			defer client.Close()
			if codecs := client.OptValue(kgo.ProducerBatchCompression).([]kgo.CompressionCodec); len(codecs) > 0 {
				t.Errorf("it compresses with %v", codecs)
			}
		})
	}
	making.Wait()
}
