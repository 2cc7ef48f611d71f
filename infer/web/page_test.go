package web

import (
	"context"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/cnn/cnn/internal/servetest"
)

func TestThePageInChromium(t *testing.T) {
	browser := os.Getenv("CNN_CHROMIUM")
	if browser == "" {
		t.Skip("set CNN_CHROMIUM to Chromium's path")
	}
	server := httptest.NewServer(newHandler(t, Config{Token: "secret"}))
	defer server.Close()
	picture := filepath.Join(t.TempDir(), "<b>bold.png")
	check(t, os.WriteFile(picture, servetest.Picture(0), 0o600))

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()

	check(t, chromedp.Do(ctx,
		chromedp.Navigate(server.URL),
		chromedp.WaitVisible("#token"),
		chromedp.SendKeys("#token", "secret"),
		chromedp.WaitReady("#model option"),
		chromedp.SetUploadFiles("#file", []string{picture}),
		chromedp.WaitVisible("#top .bar"),
		chromedp.WaitVisible("#counts .bar"),
	))
	shown, err := chromedp.Run(ctx, chromedp.Text(chromedp.CSS("main")))
	check(t, err)
	injected, err := chromedp.Run(ctx, chromedp.Evaluate[int](`document.querySelectorAll("main b, table img").length`))
	check(t, err)
	check(t, chromedp.Do(ctx,
		chromedp.Evaluate[chromedp.Void](`{
			const dataTransfer = new DataTransfer();
			dataTransfer.items.add(new File(["not a picture"], "notes.txt"));
			document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
		}`),
		chromedp.WaitVisible(`//p[text()="Not classified"]`),
	))
	for _, text := range []string{markup, "<b>bold.png", "cat", "%", "1 classified"} {
		if !strings.Contains(shown, text) {
			t.Errorf("the page lacks %q:\n%s", text, shown)
		}
	}
	if injected > 0 {
		t.Error("a label or an id became markup")
	}
}
