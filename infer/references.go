package infer

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"math"

	"andon/internal/picture"
)

const maxReferences = 64

// Reference is an image and the score that the model gave it where it was trained.
type Reference struct {
	// Image names a file in the model's folder. A card inside a model uses Base64, the file's bytes.
	Image  string   `yaml:"image,omitempty"`
	Base64 string   `yaml:"base64,omitempty"`
	Score  *float64 `yaml:"score"`
	// Tolerance is 0.02 unless given.
	Tolerance float64 `yaml:"tolerance,omitempty"`
}

func (r Reference) name(index int) string {
	return "reference " + cmp.Or(r.Image, fmt.Sprint(index+1))
}

func (s *Source) readReferences() error {
	if len(s.Card.References) > maxReferences {
		return fmt.Errorf("the card has %d references, and the limit is %d", len(s.Card.References), maxReferences)
	}
	for i, r := range s.Card.References {
		if r.Score == nil || r.Tolerance < 0 || (r.Image == "") == (r.Base64 == "") {
			return fmt.Errorf("%s needs a `score`, either `image` or `base64`, and no negative `tolerance`", r.name(i))
		}
		data, err := base64.StdEncoding.DecodeString(r.Base64)
		if r.Image != "" {
			data, err = s.companion(r.Image, picture.MaxBytes)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", r.name(i), err)
		}
		if bytes.HasPrefix(data, []byte("\xff\xd8")) {
			return fmt.Errorf("%s is a JPEG, whose pixels depend on the decoder: save it as PNG and score that", r.name(i))
		}
		s.referenceFiles = append(s.referenceFiles, data)
	}
	return nil
}

func (m *Model) checkReferences(files [][]byte) error {
	for i, r := range m.card.References {
		img, err := picture.Decode(files[i])
		if err != nil {
			return fmt.Errorf("%s: %w", r.name(i), err)
		}
		evidence, err := m.Score(img)
		img.Close()
		if err != nil {
			return fmt.Errorf("%s: %w", r.name(i), err)
		}
		if got, tolerance := float64(evidence.Top().Score), cmp.Or(r.Tolerance, 0.02); math.Abs(got-*r.Score) > tolerance {
			return fmt.Errorf("%s scores %.4f here, and the card expects %g within %g: "+
				"compare the card's `input` and the order of `classes` with the training code", r.name(i), got, *r.Score, tolerance)
		}
	}
	return nil
}
