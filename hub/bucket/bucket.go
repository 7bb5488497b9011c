// Package bucket puts, gets and removes whole objects in S3-compatible storage. It speaks only to
// the address that it is given, with the key that it is given.
package bucket

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"
	"github.com/cenkalti/backoff/v7"

	"andon/internal/core"
	"andon/internal/loopback"
)

// Options say where a bucket is and how to sign in.
type Options struct {
	// URL is what stands before an object's name: https://HOST/BUCKET or https://BUCKET.HOST, and any prefix.
	URL           string
	Region        string // us-east-1 if empty
	KeyID, Secret string
	Insecure      bool // allows http:// off loopback
}

// Bucket is safe for concurrent use.
type Bucket struct {
	options Options
	base    *url.URL
	client  *http.Client
}

// ErrNoSuchKey means that the bucket is there and the object is not.
var ErrNoSuchKey = errors.New("no such object")

// plainPath needs no escapes, on which servers disagree when they check a signature.
var plainPath = regexp.MustCompile(`^(/[\w.-]+)*/?$`)

// New sends nothing yet. Its errors never repeat the URL, which may hold a secret by mistake.
func New(options Options) (*Bucket, error) {
	base, err := url.Parse(options.URL)
	switch {
	case err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" || !plainPath.MatchString(base.Path) || base.RawQuery+base.Fragment != "":
		return nil, core.Invalidf("the bucket's URL must look like https://s3.example/BUCKET, with letters, digits, dots and dashes in its path")
	case base.User != nil || options.KeyID == "" || options.Secret == "":
		return nil, core.Invalidf("give the bucket's key in ANDON_BUCKET_KEY_ID and ANDON_BUCKET_SECRET, and not in its URL")
	case base.Scheme == "http" && !options.Insecure && !loopback.Is(base.Hostname()):
		return nil, core.Invalidf("http:// would send images to the bucket in the clear; use https://, or say --bucket-insecure")
	}
	base.Path = cmp.Or(base.Path, "/")
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost, transport.DisableCompression = 64, true
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Bucket{options, base, &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// Close drops the idle connections.
func (b *Bucket) Close() { b.client.CloseIdleConnections() }

// Put returns once the server has confirmed the object, whose checksum is part of the signature.
func (b *Bucket) Put(ctx context.Context, name string, content []byte) error {
	_, err := b.call(ctx, http.MethodPut, name, content)
	return err
}

// Get returns an object, or ErrNoSuchKey.
func (b *Bucket) Get(ctx context.Context, name string) ([]byte, error) {
	return b.call(ctx, http.MethodGet, name, nil)
}

// Remove succeeds for an object that is not there, too.
func (b *Bucket) Remove(ctx context.Context, name string) error {
	if _, err := b.call(ctx, http.MethodDelete, name, nil); !errors.Is(err, ErrNoSuchKey) {
		return err
	}
	return nil
}

// call tries again after the passing failures that S3 tells its clients to expect.
func (b *Bucket) call(ctx context.Context, method, name string, content []byte) ([]byte, error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 3, MaxInterval: time.Second}
	answer, err := backoff.Retry(ctx, func() ([]byte, error) { return b.attempt(ctx, method, name, content) }, backoff.WithBackOff(pauses), backoff.WithMaxTries(3))
	if err != nil {
		return nil, fmt.Errorf("the bucket at %s: %w", b.base, backoff.LastError(err))
	}
	return answer, nil
}

var signer = sigv4.New(func(o *v4.SignerOptions) { o.DisableDoublePathEscape, o.AddPayloadHashHeader = true, true })

func (b *Bucket) attempt(ctx context.Context, method, name string, content []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, b.base.JoinPath(name).String(), bytes.NewReader(content))
	if err == nil {
		sum := sha256.Sum256(content)
		err = signer.SignRequest(&sigv4.SignRequestInput{
			Request: request, PayloadHash: sum[:], Service: "s3", Region: cmp.Or(b.options.Region, "us-east-1"),
			Credentials: credentials.Credentials{AccessKeyID: b.options.KeyID, SecretAccessKey: b.options.Secret},
		})
	}
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	response, err := b.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch status := response.StatusCode; {
	case err != nil || status/100 == 2:
		return answer, err
	case status >= 500 || status == http.StatusTooManyRequests:
		return nil, refusal(status, answer)
	default:
		return nil, backoff.Permanent(refusal(status, answer))
	}
}

// refusal takes only the code from the answer, whose other fields repeat the key's id and the signature.
func refusal(status int, answer []byte) error {
	var said struct{ Code string }
	_ = xml.Unmarshal(answer, &said)
	advice := "check the URL and the region, and that the bucket exists"
	switch {
	case said.Code == "NoSuchKey":
		return ErrNoSuchKey
	case status == http.StatusForbidden:
		advice = "check the key, the region and this machine's clock, and that the key may list, read, write and delete"
	case status >= 500:
		advice = "its log should say why"
	}
	return fmt.Errorf("it answered %d %.60s; %s", status, said.Code, advice)
}
