// Package browser drives a headless Chromium, for tests of pages.
package browser

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

// The sizes of a screen, in CSS pixels.
var (
	Desktop = [2]int64{1366, 860}
	Tablet  = [2]int64{768, 1024}
)

// Browser is one tab on one site. Its selectors are CSS.
type Browser struct {
	t    testing.TB
	ctx  context.Context
	site string

	mu     sync.Mutex
	faults []string
}

// Start opens a tab for the site, such as http://127.0.0.1:8480. The test fails if a page logs an
// error or a warning, or asks any other host for anything.
func Start(t testing.TB, site string) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(find(t)), chromedp.DisableGPU, chromedp.WSURLReadTimeout(rig.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it does not start otherwise
	)
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	b := &Browser{t: t, ctx: ctx, site: site}
	t.Cleanup(func() {
		assert.Empty(t, b.Faults(), "in the browser")
		closeTab()
		stopBrowser()
	})
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		if request, ok := event.(*network.EventRequestWillBeSent); ok {
			// The browser's own controls draw on data: addresses, which have no host.
			if to, err := url.Parse(request.Request.URL); err != nil || to.Host != "" && to.Scheme+"://"+to.Host != site {
				b.fault("a request for " + request.Request.URL)
			}
		}
	}))
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Type == "error" || m.Type == "warning") {
				b.fault(fmt.Sprintf("%s (%s:%d)", m.Text, m.URL, m.Line+1))
			}
		}
	}()
	b.Resize(Desktop)
	return b
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{cmp.Or(os.Getenv("ANDON_CHROMIUM"), "chromium"), "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("this test needs Chromium: install it, or set ANDON_CHROMIUM to its path")
	return ""
}

func (b *Browser) fault(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = append(b.faults, text)
}

// Faults returns what has gone wrong so far and forgets it, for a test that expects some.
func (b *Browser) Faults() (faults []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults, b.faults = slices.Clone(b.faults), nil
	return faults
}

func run[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, rig.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Do runs actions of chromedp.
func (b *Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := run(b, chromedp.Steps(steps...))
	require.NoError(b.t, err)
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	value, err := run(b, chromedp.Evaluate[T](expression))
	require.NoError(b.t, err, expression)
	return value
}

// Await waits for a JavaScript condition, also across the loading of a page.
func (b *Browser) Await(condition string) {
	b.t.Helper()
	rig.Wait(b.t, condition, func() bool {
		holds, _ := run(b, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+condition+`)`))
		return holds
	})
}

// AwaitText waits for the page to show a text.
func (b *Browser) AwaitText(text string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

// Text is all that the page shows.
func (b *Browser) Text() string { return Eval[string](b, "document.body.innerText") }

// Open loads a path or an address of the site.
func (b *Browser) Open(path string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(b.site + strings.TrimPrefix(path, b.site)))
}

// Click presses an element with the mouse.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Follow clicks a link or a form's button, and waits for the next page.
func (b *Browser) Follow(selector string) {
	b.t.Helper()
	Eval[bool](b, "window.left = true")
	b.Click(selector)
	b.Await("!window.left")
}

// Type replaces the text of a field, key by key.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	b.Do(chromedp.Focus(chromedp.CSS(selector)))
	Eval[bool](b, "document.activeElement.select(), true")
	b.Press(text)
}

// Press sends keys to whatever has the focus.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	b.Do(chromedp.KeyEvent(keys))
}

// Resize sets the size of the screen.
func (b *Browser) Resize(size [2]int64) {
	b.t.Helper()
	b.Do(chromedp.EmulateViewport(size[0], size[1]))
}

// Fits reports whether the page needs no scrolling sideways.
func (b *Browser) Fits() bool {
	return Eval[bool](b, "document.documentElement.scrollWidth <= document.documentElement.clientWidth")
}

// Screenshot writes the whole page as a PNG.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	picture, err := run(b, chromedp.FullScreenshot(100))
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(path, picture, 0o644))
}
