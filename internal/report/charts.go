package report

import (
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"andon/decide"
	"andon/decide/tune"
	"andon/internal/pagekit"
)

// The sizes of charts, in points.
const (
	wide   = 540
	narrow = 290
	tall   = 195
)

type xy = plotter.XY

// dot explains the policy's point, which lies off the curve where segments have their own thresholds.
func (t teller) dot() string {
	if len(t.Policy.When) > 0 {
		return "With thresholds by " + t.Question.By
	}
	return "The best thresholds"
}

func (t teller) costChart() figure {
	c := newCanvas("Flag parts from this score up (stricter to the left)", "Cost per 1,000 parts")
	var all plotter.XYs
	var runs []plotter.XYs // that the limits allow
	for i, p := range t.Curve {
		if p.Overloaded && i > 0 {
			break
		}
		all = append(all, xy{X: p.ReviewAt, Y: p.CostPer1000})
		if p.Allowed && (i == 0 || !t.Curve[i-1].Allowed) {
			runs = append(runs, nil)
		}
		if p.Allowed {
			runs[len(runs)-1] = append(runs[len(runs)-1], all[i])
		}
	}
	if len(runs) == 1 && len(runs[0]) == len(all) {
		c.explain(modelPen.class, "With the model")
	} else {
		c.line(barredPen, "With the model, outside your limits", all...)
		if len(runs) > 0 {
			c.explain(modelPen.class, "Within your limits")
		}
	}
	for _, run := range runs {
		c.line(modelPen, "", run...)
	}
	left, right := t.Curve[len(t.Curve)-1].ReviewAt, all[0].X
	none, everything := t.CostPer1000[tune.NoInspection], t.CostPer1000[tune.InspectAll]
	c.line(nonePen, "No inspection", xy{X: left, Y: none}, xy{X: right, Y: none})
	c.line(allPen, "Inspecting everything", xy{X: left, Y: everything}, xy{X: right, Y: everything})
	if p := t.Policy; p != nil {
		c.dots(markPen, t.dot(), xy{X: float64(p.ReviewAt), Y: p.CostPer1000.Value})
	}
	if c.Y.Min > 0 && c.Y.Max > 20*c.Y.Min {
		c.Y.Min, c.Y.Max = c.Y.Min/1.3, c.Y.Max*1.3
		logarithmic(&c.Y, amount)
		c.Y.Label.Text = "" // gonum places it by the linear middle, and squeezes the chart to fit it
		c.explain("unmarked", "Height: cost per 1,000 parts, on a log scale")
	} else {
		c.Y.Min, c.Y.Max = 0, max(c.Y.Max*1.08, 1e-6)
	}
	return c.finish(wide, tall, "The cost at each threshold, against no inspection and inspecting everything")
}

func (t teller) scoresChart() figure {
	c := newCanvas("The model's score (higher looks worse)", "Share of each kind")
	percentAxis(&c.Y)
	var good, defects plotter.XYs
	bands := t.Histogram
	for bands[len(bands)-1].Parts == 0 {
		bands = bands[:len(bands)-1]
	}
	for _, b := range bands {
		g, d := max(0, b.Parts-b.Defects)/(t.Parts-t.Defects), b.Defects/t.Defects
		good, defects = append(good, xy{X: b.From, Y: g}, xy{X: b.To, Y: g}), append(defects, xy{X: b.From, Y: d}, xy{X: b.To, Y: d})
	}
	fill := goodPen.colour
	fill.A = 0x80
	c.line(goodPen, "Good parts", good...).FillColor = fill
	c.line(defectPen, "Defects", defects...)
	c.Y.Min = 0
	top := c.Y.Max * 1.05
	if p := t.Policy; p != nil {
		mark := func(at float64, text string, height float64, align draw.XAlignment) {
			if len(p.When) > 0 {
				text += " (common)"
			}
			c.line(markPen, "", xy{X: at}, xy{X: at, Y: height})
			c.label(xy{X: at, Y: height}, text, align)
		}
		if p.ReviewAt < p.RejectAt {
			mark(float64(p.ReviewAt), "review from "+pagekit.Threshold(p.ReviewAt), top*1.12, draw.XCenter)
		}
		if p.RejectAt < decide.Never {
			mark(float64(p.RejectAt), "reject from "+pagekit.Threshold(p.RejectAt), top, draw.XLeft)
		}
	}
	return c.finish(wide, tall, "How the scores of good parts and of defects are spread, with the thresholds")
}

func (t teller) precisionChart() figure {
	c := newCanvas("Defects flagged (recall)", "Alarms that are real (precision)")
	var curve plotter.XYs
	for _, p := range t.Curve {
		curve = append(curve, xy{X: p.Recall, Y: p.Precision})
	}
	c.line(modelPen, "The model", curve...)
	c.line(chancePen, "Flagging by chance", xy{Y: t.DefectRate}, xy{X: 1, Y: t.DefectRate})
	if p := t.Policy; p != nil {
		c.dots(markPen, t.dot(), xy{X: p.Precision.Value * p.AlarmRate.Value / t.DefectRate, Y: p.Precision.Value})
	}
	percentAxis(&c.X)
	percentAxis(&c.Y)
	c.Y.Min, c.Y.Max = 0, min(1, c.Y.Max*1.1)
	return c.finish(narrow, tall, "The share of alarms that are real, against the share of defects flagged")
}

func (t teller) triageChart() figure {
	c := newCanvas("Parts looked at", "Defects found")
	curve := plotter.XYs{{}}
	for _, p := range t.Curve {
		curve = append(curve, xy{X: p.AlarmRate, Y: p.Recall})
	}
	c.line(modelPen, "Highest scores first", curve...)
	c.line(chancePen, "By chance", xy{}, xy{X: 1, Y: 1})
	percentAxis(&c.X)
	percentAxis(&c.Y)
	return c.finish(narrow, tall, "The share of defects found, against the share of parts looked at")
}

func (t teller) calibrationChart() figure {
	c := newCanvas("The model's score", "Parts that are defects")
	var found plotter.XYs
	for _, b := range t.Calibration {
		middle := (b.From + b.To) / 2
		found = append(found, xy{X: middle, Y: b.DefectRate.Value})
		c.line(barredPen, "", xy{X: middle, Y: b.DefectRate.Low}, xy{X: middle, Y: b.DefectRate.High})
	}
	c.dots(modelPen, "Found", found...)
	c.explain(barredPen.class, "Likely range")
	if t.Histogram[0].From == 0 && t.Histogram[len(t.Histogram)-1].To == 1 {
		c.line(chancePen, "If scores were probabilities", xy{}, xy{X: 1, Y: 1})
	}
	percentAxis(&c.Y)
	c.Y.Min = 0
	return c.finish(narrow, tall, "The share of defects in each band of scores")
}

func (t teller) sensitivityChart() figure {
	const reach = 10 // times the cost given, each way
	c := newCanvas("The true cost, as a multiple of the one you gave", "")
	bar := modelPen
	bar.width = 9
	var names []plot.Tick
	for i, s := range slices.Backward(t.Sensitivity) {
		low, high, y := 1.0/reach, float64(reach), float64(-i)
		if s.Low != nil {
			low = max(low, s.Low.At/s.Value)
		}
		if s.High != nil {
			high = min(high, s.High.At/s.Value)
		}
		c.line(bar, "", xy{X: low, Y: y}, xy{X: high, Y: y})
		names = append(names, plot.Tick{Value: y, Label: capital(costNames[s.Cost])})
	}
	c.explain(modelPen.class, "The advice stands")
	c.line(markPen, "The cost you gave", xy{X: 1, Y: 0.6}, xy{X: 1, Y: 0.4 - float64(len(names))})
	c.X.Min, c.X.Max, c.Y.Tick.Marker = 1.0/reach, reach, plot.ConstantTicks(names)
	logarithmic(&c.X, func(x float64) string { return pagekit.Digits(x, 2) + " ×" })
	return c.finish(wide, vg.Length(48+20*len(names)), "The range of each cost over which the advice stands")
}
