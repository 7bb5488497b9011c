package store

import (
	"context"
	"strings"

	"github.com/jmoiron/sqlx"

	"andon/agent/wire"
)

// Frame describes an inspection's picture.
type Frame struct {
	Station    string `json:"-"`
	Inspection string `json:"-"`
	SHA256     string `json:"sha256"`
	Bytes      int64  `json:"bytes"`
	Type       string `json:"type"`
	Received   Time   `json:"received"`
}

// Extension is ".jpeg" or ".png".
func (f Frame) Extension() string { return "." + strings.TrimPrefix(f.Type, "image/") }

// file is the frame's own, even where another inspection has the same bytes: removing one frame
// must not take another with it.
func (f Frame) file() string {
	return wire.SHA256([]byte(f.Station + "/" + clean(f.Inspection) + "/" + f.SHA256))[:40] + f.Extension()
}

func frameOf(ctx context.Context, db sqlx.ExtContext, ref Ref) (Frame, error) {
	return one[Frame](ctx, db, `SELECT * FROM frames WHERE station = ? AND inspection = ?`, ref.Station, ref.ID)
}

// Picture returns an inspection's frame with its bytes.
func (s *Store) Picture(ctx context.Context, ref Ref) (Frame, []byte, error) {
	frame, err := frameOf(ctx, s.db, ref)
	if err != nil {
		return frame, nil, err
	}
	picture, err := s.pictures.get(frame.file())
	return frame, picture, err
}
