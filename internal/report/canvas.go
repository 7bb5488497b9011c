package report

import (
	"html/template"
	"image/color"
	"math"
	"regexp"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"andon/internal/pagekit"
)

// pen is how a line is drawn. Its class draws the same in the key, by report.css. Pens that share a
// chart differ in more than colour, for print and for the colour-blind.
type pen struct {
	class  string
	colour color.NRGBA
	width  vg.Length
	dashes []vg.Length
}

var (
	modelPen  = pen{"model", color.NRGBA{0x0b, 0x5c, 0xad, 0xff}, 2, nil}
	barredPen = pen{"barred", color.NRGBA{0xa9, 0xc4, 0xe0, 0xff}, 1.2, nil}
	nonePen   = pen{"none", color.NRGBA{0xb4, 0x3c, 0x0b, 0xff}, 1.4, []vg.Length{7, 3}}
	allPen    = pen{"all", color.NRGBA{0x1d, 0x73, 0x48, 0xff}, 1.6, []vg.Length{1.6, 2.4}}
	chancePen = pen{"chance", color.NRGBA{0x6b, 0x72, 0x80, 0xff}, 1.2, []vg.Length{4, 3}}
	defectPen = pen{"defects", nonePen.colour, 2, nil}
	goodPen   = pen{"good", color.NRGBA{0x7f, 0xa8, 0xd1, 0xff}, 0.8, nil}
	markPen   = pen{"mark", color.NRGBA{0x11, 0x18, 0x27, 0xff}, 1.2, nil}
)

func (p pen) style() draw.LineStyle {
	return draw.LineStyle{Color: p.colour, Width: p.width, Dashes: p.dashes}
}

// figure is a finished chart. Its key stands below it in HTML, where it covers no data.
type figure struct {
	SVG         template.HTML
	Description string
	Key         []keyEntry
}

type keyEntry struct{ Class, Text string }

// canvas draws one chart. No user's text goes into its SVG.
type canvas struct {
	*plot.Plot
	key []keyEntry
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func newCanvas(xTitle, yTitle string) *canvas {
	c := &canvas{Plot: plot.New()}
	c.X.Label.Text, c.Y.Label.Text = xTitle, yTitle
	for _, axis := range []*plot.Axis{&c.X, &c.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans(9.5), sans(9)
		axis.Label.Padding, axis.Padding = 5, 3
		axis.Color, axis.Tick.Color, axis.Tick.Length = chancePen.colour, chancePen.colour, 4
		axis.Tick.Marker = ticks(func(x float64) string { return pagekit.Digits(x, 6) })
	}
	lines := plotter.NewGrid()
	lines.Horizontal.Color, lines.Vertical.Color = color.Gray{0xe6}, color.Gray{0xe6}
	c.Add(lines)
	return c
}

// ticks are about five round numbers.
func ticks(label func(float64) string) plot.Ticker {
	return plot.TickerFunc(func(low, high float64) (marks []plot.Tick) {
		step := math.Pow(10, math.Floor(math.Log10((high-low)/7)))
		for _, factor := range []float64{2, 2.5, 2} {
			if (high-low)/step > 7 {
				step *= factor
			}
		}
		for i := range 9 {
			if x := (math.Ceil(low/step) + float64(i)) * step; x <= high+step/1e6 {
				marks = append(marks, plot.Tick{Value: min(x, high), Label: label(x)})
			}
		}
		return marks
	})
}

// logarithmic needs the axis's range to be above 0.
func logarithmic(axis *plot.Axis, label func(float64) string) {
	axis.Scale = plot.LogScale{}
	axis.Tick.Marker = plot.TickerFunc(func(low, high float64) (marks []plot.Tick) {
		for power := math.Floor(math.Log10(low)); power <= math.Log10(high); power++ {
			for _, digit := range []float64{1, 2, 5} {
				if x := digit * math.Pow(10, power); x >= low && x <= high && (digit == 1 || high/low < 500) {
					marks = append(marks, plot.Tick{Value: x, Label: label(x)})
				}
			}
		}
		return marks
	})
}

func percentAxis(axis *plot.Axis) { axis.Tick.Marker = ticks(percent) }

func (c *canvas) explain(class, text string) {
	if text != "" {
		c.key = append(c.key, keyEntry{class, text})
	}
}

func (c *canvas) line(p pen, meaning string, points ...plotter.XY) *plotter.Line {
	line := &plotter.Line{XYs: points, LineStyle: p.style()}
	c.Add(line)
	c.explain(p.class, meaning)
	return line
}

func (c *canvas) dots(p pen, meaning string, points ...plotter.XY) {
	c.Add(&plotter.Scatter{XYs: points, Color: p.colour, Radius: 3.5, Shape: draw.CircleGlyph{}})
	c.explain("dot "+p.class, meaning)
}

func (c *canvas) label(at plotter.XY, text string, align draw.XAlignment) {
	style := c.X.Tick.Label
	style.XAlign, style.YAlign = align, draw.YBottom
	c.Add(&plotter.Labels{XYs: plotter.XYs{at}, Labels: []string{text}, TextStyle: []draw.TextStyle{style}, Offset: vg.Point{Y: 3}})
}

var styleAttribute = regexp.MustCompile(`style="[^"]*"`)

// finish writes styles as attributes, which a page with a strict content security policy allows.
func (c *canvas) finish(width, height vg.Length, description string) figure {
	surface := vgsvg.New(width, height)
	c.Draw(draw.Crop(draw.New(surface), 2, -6, 2, -6))
	var svg strings.Builder
	_, _ = surface.WriteTo(&svg) // a strings.Builder does not fail
	_, text, _ := strings.Cut(svg.String(), "<svg")
	text = styleAttribute.ReplaceAllStringFunc(text, func(style string) string {
		var attributes []string
		for declaration := range strings.SplitSeq(style[len(`style="`):len(style)-1], ";") {
			if name, value, ok := strings.Cut(declaration, ":"); ok && (!strings.HasPrefix(name, "font-") || name == "font-size") {
				attributes = append(attributes, name+`="`+value+`"`)
			}
		}
		return strings.Join(attributes, " ")
	})
	return figure{template.HTML("<svg" + text), description, c.key}
}
