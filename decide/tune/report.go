package tune

import (
	"andon/decide"
	"andon/decide/tune/interval"
)

// ReportVersion rises when a field of the report's JSON changes its meaning.
const ReportVersion = 1

// Option is one of the three ways to run a line.
type Option string

// The two anchors, and the model with the best thresholds.
const (
	NoInspection Option = "no_inspection"
	InspectAll   Option = "inspect_all"
	UsePolicy    Option = "policy"
)

// Report is the answer to a Question. Money is per 1,000 parts unless a name says otherwise.
type Report struct {
	Version  int      `json:"version"`
	Question Question `json:"question"`

	Rows       int     `json:"rows"`
	DefectRows int     `json:"defect_rows"`
	Parts      float64 `json:"parts"` // the sum of the weights
	Defects    float64 `json:"defects"`
	DefectRate float64 `json:"defect_rate"`
	Weighted   bool    `json:"weighted"`

	// Gate is the verdict: whether to let the model decide. Reason says why not.
	Gate   bool   `json:"gate"`
	Reason Reason `json:"reason,omitempty"`
	// Advice is UsePolicy for a gate, and otherwise the cheaper anchor that is possible.
	Advice   Option `json:"advice"`
	Feasible bool   `json:"feasible"`
	// Cheapest is the lowest figure in CostPer1000, whatever the uncertainty or the limits.
	Cheapest      Option             `json:"cheapest"`
	CostPer1000   map[Option]float64 `json:"cost_per_1000"`
	CanInspectAll bool               `json:"can_inspect_all"`
	// Policy is the best that meets the limits, even where it is not advised; nil if none does.
	Policy      *Policy      `json:"policy"`
	OutOfSample *OutOfSample `json:"out_of_sample"` // nil without a policy, or with too few rows
	Current     *Comparison  `json:"current,omitempty"`

	Boundary    *Boundary     `json:"boundary"`
	Binding     []Binding     `json:"binding"`
	Evidence    *Evidence     `json:"escape_evidence,omitempty"`
	Sensitivity []Sensitivity `json:"sensitivity"`
	Slope       *Slope        `json:"slope,omitempty"`
	Crossover   *Crossover    `json:"crossover"`
	Dominant    *Dominant     `json:"dominant_cost"`

	AveragePrecision float64   `json:"average_precision"`
	Triage           []Triage  `json:"triage"`
	Calibration      []Band    `json:"calibration"`
	Segments         []Segment `json:"segments,omitempty"`
	// SegmentSaving is what the segments' own thresholds save out of sample.
	SegmentSaving float64 `json:"segment_saving_per_1000,omitempty"`
	// Breakdown has the policy's recall and precision for each class and camera.
	Breakdown []Group      `json:"breakdown,omitempty"`
	Curve     []CurvePoint `json:"curve"`
	Histogram []Band       `json:"histogram"`
	Findings  []Finding    `json:"findings"`
}

// Policy is the chosen thresholds with their outcome on all rows.
type Policy struct {
	decide.Thresholds
	Outcome
	// When holds the lines of the segments that have thresholds of their own.
	When []decide.Line `json:"-"`
}

// OutOfSample is the outcome of choosing thresholds on some rows and judging them on others.
type OutOfSample struct {
	Folding
	Folds int `json:"folds"`
	Outcome
	Saving map[Option]interval.Estimate `json:"saving_per_1000"` // against each anchor
}
