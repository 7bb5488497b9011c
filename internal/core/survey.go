package core

// ImageStats describes a picture's exposure, focus and colour. Levels run from 0 to 255.
type ImageStats struct {
	Brightness float64 `json:"brightness"` // mean grey level
	Contrast   float64 `json:"contrast"`   // standard deviation of the grey level
	Sharpness  float64 `json:"sharpness"`  // standard deviation of the Laplacian
	Noise      float64 `json:"noise"`      // of the grey level, judged by the median size of the Laplacian
	Red        float64 `json:"red"`        // mean level of each channel
	Green      float64 `json:"green"`
	Blue       float64 `json:"blue"`
}

// The sizes of a Survey's parts.
const (
	SurveyCells = 32 // to a side
	SurveyTones = 32
)

// Survey is all that the diagnosis needs of a picture. Only its ImageStats go into a record.
// The zero Survey stands for a picture that could not be measured.
type Survey struct {
	ImageStats
	Aspect float64 `json:"aspect"` // width over height
	// Grain and Edges are the Laplacian, and the step over two pixels, each as a share of the step
	// over eight. Blur lowers them; light and contrast leave them alone.
	Grain float64 `json:"grain"`
	Edges float64 `json:"edges"`
	// Tones holds evenly spaced quantiles of blue, then of green, then of red.
	Tones []byte `json:"tones"`
	// Levels is a thumbnail in grey, row by row.
	Levels []byte `json:"levels"`
	// Detail is twice the mean size of the Laplacian, in cells twice as wide and high.
	Detail []byte `json:"detail"`
	// Print is the same for two pictures only if every pixel that was read is.
	Print uint64 `json:"print"`
}
