package doctor

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"runtime/debug"
	"slices"

	"andon/agent/web"
	"andon/config"
)

// WriteBundle writes a ZIP archive for whoever gives support. The config in it is the parsed one,
// in which a secret is an empty object; the file itself could hold one even in a comment.
func (r *Report) WriteBundle(ctx context.Context, w io.Writer, client *web.Client, cfg *config.Config, withPictures bool) error {
	var failures []error
	keep := func(content []byte, err error) []byte {
		failures = append(failures, err)
		return content
	}
	var page bytes.Buffer
	failures = append(failures, r.WriteHTML(&page, withPictures))
	files := map[string][]byte{
		"format.txt":  []byte("andon support archive, format 1\n"),
		"doctor.html": page.Bytes(),
		"doctor.json": keep(json.MarshalIndent(r, "", " ")),
		"status.json": keep(json.MarshalIndent(r.status, "", " ")),
		"trends.json": keep(json.Marshal(r.trends)),
		"config.json": keep(json.MarshalIndent(cfg, "", " ")),
		"policy.json": keep(client.Fetch(ctx, "/api/v1/policy")),
		"metrics.txt": keep(client.Fetch(ctx, "/metrics")),
	}
	if build, known := debug.ReadBuildInfo(); known {
		files["build.txt"] = []byte(build.String())
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: r.Time})
		if err == nil {
			_, err = file.Write(files[name])
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
