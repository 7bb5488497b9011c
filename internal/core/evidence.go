package core

import (
	"math"
	"regexp"
)

// Score is a model's evidence of a defect; higher is worse. It ranks, and is no probability.
type Score float64

// Finite is false for NaN and the infinities, on which no verdict may rest.
func (s Score) Finite() bool { return !math.IsNaN(float64(s)) && !math.IsInf(float64(s), 0) }

// ModelHash names a model by its content: "sha256:" and 64 hex digits, over its files and card.
type ModelHash string

var modelHashForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// WellFormed reports whether h has the form of a model's hash.
func (h ModelHash) WellFormed() bool { return modelHashForm.MatchString(string(h)) }

// Short is enough of the hash to tell models apart in a message.
func (h ModelHash) Short() string { return string(h[:min(len(h), len("sha256:")+12)]) }

// ClassScore is the evidence for one class.
type ClassScore struct {
	Class string `json:"class"`
	Score Score  `json:"score"`
}

// Box is x1, y1, x2, y2 in pixels.
type Box [4]float64

// Detection is one object that a model located.
type Detection struct {
	Class string `json:"class"`
	Score Score  `json:"score"`
	Box   Box    `json:"box"`
}

// Evidence is what a model says about one picture.
type Evidence struct {
	// Classes holds every class but `good`, the highest score first, and is never empty.
	// Where classes exclude each other, the first carries the sum over all of them, so that
	// doubt between two kinds of defect does not make a part look good.
	Classes []ClassScore
	// Detections is ordered by falling score. Classifiers leave it empty.
	Detections []Detection
}

// Top is the picture's score, with the class that it comes from.
func (e Evidence) Top() ClassScore { return e.Classes[0] }
