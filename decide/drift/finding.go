package drift

import "time"

// A Sign is one way in which things are not as they were.
type Sign struct {
	Cause Cause `json:"cause"`
	// Detail says how much, in words.
	Detail string `json:"detail"`
	// Strength is the size of the change over the least that counts, so 1 or more makes a finding.
	Strength float64 `json:"strength"`
	// Blind is set while the pictures show nothing, or nothing new, so that verdicts are errors.
	Blind bool      `json:"blind,omitempty"`
	Moved *Movement `json:"moved,omitempty"`
}

// Movement is how the scene has moved in the picture.
type Movement struct {
	Right   float64 `json:"right"`   // as a share of the width
	Down    float64 `json:"down"`    // as a share of the height
	Degrees float64 `json:"degrees"` // clockwise
	Zoom    float64 `json:"zoom"`    // 0.1 is a tenth larger
}

// Effect sets the scores and verdicts since a finding began against those of the baseline.
type Effect struct {
	Then Outcomes `json:"then"`
	Now  Outcomes `json:"now"`
}

// Outcomes sums up scored inspections.
type Outcomes struct {
	Inspections int     `json:"inspections"`
	MedianScore float64 `json:"median_score"`
	ReviewRate  float64 `json:"review_rate"`
	RejectRate  float64 `json:"reject_rate"`
}

// Finding is a sign that has lasted.
type Finding struct {
	Sign
	Since  time.Time `json:"since,omitzero"`
	Effect *Effect   `json:"effect,omitempty"` // absent without scores from then and now
	// Then and Now are the ids of two inspections whose pictures show the change.
	Then string `json:"then,omitempty"`
	Now  string `json:"now,omitempty"`
}

// Point is a stretch of a trend. Its statistics are means, and are absent where nothing was measured.
type Point struct {
	Time        time.Time `json:"time"` // its start
	Inspections int       `json:"inspections"`
	Reviews     int       `json:"reviews"`
	Rejects     int       `json:"rejects"`
	Errors      int       `json:"errors"`
	Overrides   int       `json:"overrides"`
	Brightness  Mean      `json:"brightness,omitzero"`
	Sharpness   Mean      `json:"sharpness,omitzero"`
	Noise       Mean      `json:"noise,omitzero"`
	Score       Mean      `json:"score,omitzero"`
}

// Mean is a running mean.
type Mean struct {
	Mean float64 `json:"mean"`
	Of   int     `json:"of"`
}

func (m *Mean) add(x float64) {
	m.Of++
	m.Mean += x/float64(m.Of) - m.Mean/float64(m.Of) // in two terms, which cannot overflow
}
