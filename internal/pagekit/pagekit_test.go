package pagekit

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/decide"
	"andon/internal/core"
)

func TestFiguresKeepWhatMatters(t *testing.T) {
	for share, want := range map[float64]string{0: "0", 1e-17: "0", 0.000123: "0.012", 0.4667: "47", 0.956: "95.6", 0.99964: "99.964", 1: "100"} {
		assert.Equal(t, want+"\u00a0%", Percent(share))
	}
	assert.Equal(t, []string{"8.8", "0.428", "2,344"}, []string{Figure(8.8), Figure(0.42849), Figure(2343.7)})
	assert.Equal(t, []string{"none", "never", "0.55"}, []string{Score(nil), Score(new(decide.Never)), Score(new(core.Score(0.55)))})
}

func TestAPageIsEscapedAndAFaultyOneIsNotHalfSent(t *testing.T) {
	pages := Parse(fstest.MapFS{
		"_name.html": {Data: []byte(`{{define "name"}}<b>{{.}}</b>{{end}}`)},
		"good.html":  {Data: []byte(`{{define "title"}}T{{end}}{{define "main"}}{{template "name" .}}{{end}}`)},
		"bad.html":   {Data: []byte(`{{define "title"}}T{{end}}{{define "main"}}{{.Missing}}{{end}}`)},
	}, "*.html", nil)
	good, bad := httptest.NewRecorder(), httptest.NewRecorder()
	require.NoError(t, pages.Render(good, http.StatusOK, "good", Frame{}, "<i>"))
	assert.Contains(t, good.Body.String(), "<b>&lt;i&gt;</b>")
	assert.Error(t, pages.Render(bad, http.StatusOK, "bad", Frame{}, ""))
	assert.Zero(t, bad.Body.Len())
}

func TestATemplateCannotTakeAnothersName(t *testing.T) {
	for _, file := range []string{"_shared.html", "page.html"} {
		assert.Panics(t, func() { Parse(fstest.MapFS{file: {Data: []byte(`{{define "tag"}}mine{{end}}`)}}, "*.html", nil) }, file)
	}
}
