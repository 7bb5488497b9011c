package capture

import (
	"context"
	"fmt"
	"log/slog"

	"andon/capture/internal/folder"
	"andon/internal/core"
	"andon/internal/picture"
)

// Probe takes one picture from any source, in one attempt. Of a folder it is the newest image that
// can be read, and nothing is marked or deleted. The caller releases the Look.
func Probe(ctx context.Context, spec Spec) (*Look, error) {
	kind, err := KindOf(spec.Source)
	switch {
	case err != nil:
		return nil, err
	case kind == Posted:
		return nil, fmt.Errorf("%w: this camera's images are posted to the API, so its live view starts with the next one", ErrNoPicture)
	case kind == Folder:
		return probeFolder(ctx, spec)
	}
	spec.Once = true
	camera, err := Open(spec, []Watch{{Trigger: core.OnEach}}, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	defer camera.Close()
	select {
	case <-ctx.Done():
		return nil, lateError(ctx)
	case look, open := <-camera.Looks():
		if !open {
			return nil, errEnded
		}
		if _, err := look.Frames(); err != nil {
			return nil, err
		}
		look.Rules = nil
		return look, nil
	}
}

func probeFolder(ctx context.Context, spec Spec) (*Look, error) {
	// The very newest may be on its way in.
	files, err := folder.Newest(ctx, spec.Source, 3)
	if err != nil {
		return nil, err
	}
	err = fmt.Errorf("%w: %s holds no image", ErrNoPicture, spec.Source)
	for _, file := range files {
		look := lookAt(file)
		var data []byte
		if data, err = picture.ReadFile(file.Path); err == nil {
			look.frames, err = decodeFile(data, spec.Masks)
		}
		if err == nil {
			return look, nil
		}
		err = fmt.Errorf("%s: %w", file.Name, err)
	}
	return nil, err
}
