package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/nn"
)

// holdAnswers keeps the next two answers from the page until release() is called, even if it aborts their calls.
const holdAnswers = `{
	const plainFetch = window.plainFetch ??= fetch, gate = Promise.withResolvers();
	let toHold = 2;
	window.held = 0;
	window.release = () => { gate.resolve(); return new Promise((done) => setTimeout(done)); };
	window.fetch = async (path, options) => {
		if (!path.startsWith("v1/predict") || toHold-- <= 0) return plainFetch(path, options);
		const answer = await (await plainFetch(path, { ...options, signal: null })).json();
		window.held++;
		await gate.promise;
		return { status: 200, json: () => answer };
	};
}`

// tab is the page, open in Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

func openTab(t *testing.T, browser, url string) tab {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	check(t, chromedp.Do(ctx, chromedp.Navigate(url)))
	return tab{t, ctx}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	check(p, chromedp.Do(p.ctx, steps...))
}

func (p tab) run(script string) {
	p.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](script, chromedp.EvalAwaitPromise))
}

// texts gives what is visible of each element that a selector finds.
func (p tab) texts(selector string) []string {
	p.Helper()
	texts, err := chromedp.Run(p.ctx, chromedp.Evaluate[[]string](
		fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.innerText)`, selector)))
	check(p, err)
	return texts
}

// await waits until the visible elements of a selector have these texts.
func (p tab) await(selector string, want ...string) {
	p.Helper()
	servetest.Eventually(p, fmt.Sprintf("%s shows %q", selector, want), func() bool { return slices.Equal(p.texts(selector), want) })
}

func (p tab) choose(model string) {
	p.Helper()
	p.run(fmt.Sprintf(`{ const s = document.getElementById("model"); s.value = %q; s.dispatchEvent(new Event("change")); }`, model))
}

func TestThePageInChromium(t *testing.T) {
	browser, service := expect.Env(t, "CNN_CHROMIUM"), serving.New(serving.Config{})
	serve := func(name string, model *nn.Model) (detail string) {
		check(t, service.Set(t.Context(), name, model))
		return name + ", version " + model.Version()
	}
	pets := serve("pets", servetest.Model(t, 1, "cat", "dog", markup))
	birds := serve("birds", markUnfamiliar(servetest.Model(t, 2, "owl", "emu")))
	var outage atomic.Bool
	handler := Handler(service, Config{Token: "secret"})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if outage.Load() && r.Method == http.MethodPost {
			http.Error(w, "<h1>Bad gateway</h1>", http.StatusBadGateway) // as from a proxy
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	var paths, names, labels []string
	for i := range 6 { // more than the page sends at once
		names = append(names, fmt.Sprintf("<b>%d & more.png", i))
		paths = append(paths, filepath.Join(t.TempDir(), names[i]))
		check(t, os.WriteFile(paths[i], servetest.Picture(i), 0o600))
		answers, err := service.Answer(t.Context(), []serving.Request{{Image: servetest.Picture(i)}})
		check(t, err)
		labels = append(labels, answers[0].Label)
	}
	page := openTab(t, browser, server.URL)

	t.Log("photos that came before the token are answered after it, each on its own card")
	page.do(chromedp.WaitVisible("#token"), chromedp.SetUploadFiles("#file", paths))
	page.await("#summary", "6 photos, 6 failed")
	page.do(chromedp.SendKeys("#token", "secret"))
	page.await(".verdict", labels...)
	page.await(".name", names...)
	page.await("li mark, li button")
	page.await("#total", "6 classified since the server started")
	expect.Mentions(t, page.texts("li:first-child table"), markup, "cat", "%")
	page.await("main b, table img")

	t.Log("a file that is no picture fails alone")
	page.run(`{
		const dataTransfer = new DataTransfer();
		dataTransfer.items.add(new File(["not a picture"], "notes.txt"));
		document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
	}`)
	page.await("#summary", "7 photos, 1 failed")
	page.await(".failed .name, .failed .verdict, li button", "notes.txt", "Not classified", "Try again")
	expect.Mentions(t, page.texts(".failed .detail"), "image")

	t.Log("photos that failed can be tried again")
	outage.Store(true)
	page.do(chromedp.Click("#clear"), chromedp.SetUploadFiles("#file", paths[:3]))
	page.await(".failed .detail", slices.Repeat([]string{"The reply cannot be read (status 502)."}, 3)...)
	outage.Store(false)
	page.do(chromedp.Click("li:nth-child(2) button"))
	page.await(".verdict", "Not classified", labels[1], "Not classified")
	page.do(chromedp.Click("#retry-all"))
	page.await(".verdict", labels[:3]...)

	// overtake holds two answers of the model that is then changed, and lets them arrive last.
	overtake := func(change func() (detail string)) {
		page.run(holdAnswers)
		page.do(chromedp.Click("#clear"), chromedp.SetUploadFiles("#file", paths[:3]))
		_, err := chromedp.Run(page.ctx, chromedp.Poll[bool]("held === 2", chromedp.WithPollingInterval(20*time.Millisecond)))
		check(t, err)
		want := slices.Repeat([]string{change()}, 3)
		page.await(".detail", want...)
		page.run("release()")
		expect.Equal(t, "the answers after the late ones", page.texts(".detail"), want)
	}
	t.Log("a late answer from the model chosen before is dropped")
	page.await(".detail", pets, pets, pets)
	overtake(func() string { page.choose("birds"); return birds })
	page.await("li mark", "unfamiliar", "unfamiliar", "unfamiliar")
	page.await("#summary", "3 photos, 3 unfamiliar")

	t.Log("so is one from a model that the server has replaced, and the choice outlasts a new list")
	overtake(func() string {
		serve("fish", servetest.Model(t, 3, "cod", "eel"))
		return serve("birds", servetest.Model(t, 4, "owl", "emu"))
	})
	page.await("li mark")
}
