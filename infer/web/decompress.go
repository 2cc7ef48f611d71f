package web

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"net/http"
	"strings"

	"github.com/cnn/cnn/internal/limit"
)

// decompressed undoes a body's Content-Encoding as next reads it, so next's limits apply to the result.
func decompressed(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var err error
		plain, body := *r, http.MaxBytesReader(w, r.Body, limit.RecordBytes)
		switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
		case "", "identity":
		case "gzip":
			plain.Body, err = gzip.NewReader(body)
		case "deflate": // HTTP's name for zlib's format
			plain.Body, err = zlib.NewReader(body)
		default:
			refuse(w, http.StatusUnsupportedMediaType, fmt.Sprintf("Content-Encoding must be gzip or deflate, not %.30q", encoding))
			return
		}
		if err != nil {
			refuseBody(w, fmt.Errorf("the body is not compressed as its Content-Encoding says: %w", err))
			return
		}
		next(w, &plain)
	}
}
