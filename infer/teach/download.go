package teach

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"andon/infer"
)

// Download is a backbone's file on the web, known by its content.
type Download struct {
	Name, URL string
	Size      int64
	SHA256    string
}

// Default is torchvision's MobileNetV3-small, trained on ImageNet, from the ONNX Model Zoo.
// OpenBackbone knows it by its checksum, so it needs no card.
var Default = Download{
	Name:   "mobilenet_v3_small_Opset17.onnx",
	URL:    "https://huggingface.co/onnxmodelzoo/mobilenet_v3_small_Opset17/resolve/main/mobilenet_v3_small_Opset17.onnx",
	Size:   10_181_029,
	SHA256: "9152343d120cf7b03b6b775a5fccd53813cc21891e376060a8edd2dfc0c35193",
}

var imageNet = infer.Input{Color: infer.RGB, Mean: []float64{0.485, 0.456, 0.406}, Std: []float64{0.229, 0.224, 0.225}}

// Cached says where the file is kept, under $ANDON_CACHE or else the user's cache, and whether it
// is there and whole. It uses no network.
func (d Download) Cached() (path string, there bool, err error) {
	folder := os.Getenv("ANDON_CACHE")
	if folder == "" {
		if folder, err = os.UserCacheDir(); err != nil {
			return "", false, fmt.Errorf("there is no folder to keep a backbone in; set ANDON_CACHE to one: %w", err)
		}
		folder = filepath.Join(folder, "andon")
	}
	path = filepath.Join(folder, "backbones", d.Name)
	return path, d.isAt(path), nil
}

func (d Download) isAt(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return d.copy(io.Discard, file) == nil
}

// Fetch downloads the file, and puts it at path only if it is the right one. It is the only thing
// here that uses the network: call it when a person has asked. What arrives is also written to seen.
func (d Download) Fetch(ctx context.Context, path string, seen io.Writer) error {
	// Long enough for a line of 100 kbit/s. A firewall that drops packets is noticed much sooner.
	const whole, answer = 15 * time.Minute, 30 * time.Second
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: answer, ResponseHeaderTimeout: answer}
	transport.DialContext = (&net.Dialer{Timeout: answer}).DialContext
	defer transport.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.URL, nil)
	if err != nil {
		return withoutURL(err)
	}
	response, err := (&http.Client{Transport: transport, Timeout: whole}).Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // what it leaves is a hidden file that nothing reads
	if err := d.copy(io.MultiWriter(file, seen), response.Body); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// withoutURL drops the address from an error, since a mirror's may hold a password or a token.
func withoutURL(err error) error {
	if failed, is := errors.AsType[*url.Error](err); is {
		return failed.Err
	}
	return err
}

func (d Download) copy(to io.Writer, from io.Reader) error {
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(from, d.Size+1))
	if err != nil {
		return err
	}
	if size != d.Size || fmt.Sprintf("%x", hash.Sum(nil)) != d.SHA256 {
		return fmt.Errorf("what arrived is not the file of %d bytes with the SHA-256 %s; a proxy may have answered in its place", d.Size, d.SHA256)
	}
	return nil
}
