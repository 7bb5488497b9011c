package bucket

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlainHTTPOffLoopbackMustBeAskedFor(t *testing.T) {
	options := Options{URL: "http://s3.example/andon", KeyID: "id", Secret: "secret"}
	_, err := New(options)
	assert.ErrorContains(t, err, "in the clear")
	options.Insecure = true
	_, err = New(options)
	assert.NoError(t, err)
}

func TestAPassingFailureIsTriedAgainAndAMissingBucketIsNoMissingObject(t *testing.T) {
	answers := make(chan int, 3)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		status := <-answers
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", map[int]string{404: "NoSuchBucket", 503: "SlowDown"}[status])
	}))
	defer server.Close()
	b, err := New(Options{URL: server.URL, KeyID: "id", Secret: "secret"})
	require.NoError(t, err)
	for _, status := range []int{503, 200, 404} {
		answers <- status
	}
	require.NoError(t, b.Put(t.Context(), "a", []byte("a")))
	_, err = b.Get(t.Context(), "a")
	assert.ErrorContains(t, err, "NoSuchBucket")
	assert.NotErrorIs(t, err, ErrNoSuchKey)
}
