package web_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/web"
	"github.com/cnn/cnn/zoo"
)

func ExampleHandler() {
	ctx, service := context.Background(), serving.New(serving.Config{})
	model, err := zoo.Open(ctx, "zoo/lenet5")
	if err == nil {
		err = service.Set(ctx, "digits", model)
	}
	if err != nil {
		panic(err)
	}
	handler := web.Handler(service, web.Config{Token: "secret"}) // Mount it on a server of your own, or use web.Serve.

	for _, path := range []string{"/healthz", "/metrics"} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequestWithContext(ctx, "GET", path, nil))
		fmt.Println(path, response.Code)
	}
	// Output:
	// /healthz 200
	// /metrics 401
}
