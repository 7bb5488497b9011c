package drift

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"andon/internal/core"
)

// The least changes that count, as logarithms of ratios.
const (
	leastLight = 0.12
	leastTint  = 0.09 // between two colours
)

// Beyond these levels a pixel no longer follows the light.
const (
	black = 8
	white = 245
)

// Below this level, rounding is several per cent of a tone.
const dark = 40

var colours = [3]string{"blue", "green", "red"}

func medianTones(pictures []*core.Survey) []float64 {
	tones, values := make([]float64, 3*core.SurveyTones), make([]float64, len(pictures))
	for i := range tones {
		for j, p := range pictures {
			values[j] = float64(p.Tones[i])
		}
		tones[i] = quantile(0.5, values)
	}
	return tones
}

// gains are the logarithms of the factors by which blue, green and red have changed.
type gains [3]float64

// gainsOf compares quantiles rather than means: a white background cannot get brighter, and a
// new part on the old belt is no new lamp.
func gainsOf(then, now []float64) (g gains) {
	ratios := make([]float64, 0, core.SurveyTones)
	for c := range g {
		ratios = ratios[:0]
		first := c * core.SurveyTones
		for i := first; i < first+core.SurveyTones; i++ {
			if now[i] < white && max(then[i], now[i]) > black {
				ratios = append(ratios, toneRatio(then[i], now[i]))
			}
		}
		if len(ratios) == 0 && now[first] >= white {
			ratios = append(ratios, toneRatio(then[first], now[first]))
		}
		if len(ratios) > 0 {
			g[c] = math.Log(quantile(0.5, ratios))
		}
	}
	return g
}

// toneRatio forgives a dark tone one level, which rounding alone can make.
func toneRatio(then, now float64) float64 {
	if max(then, now) < dark {
		now -= min(max(now-then, -1), 1)
	}
	return (now + 1) / (then + 1)
}

func (g gains) mean() float64 { return (g[0] + g[1] + g[2]) / 3 }

// shared is the change that all three colours have made.
func (g gains) shared() float64 { return max(0, min(g[0], g[1], g[2])) + min(0, max(g[0], g[1], g[2])) }

// tint is how much a colour has gained on the next.
func (g gains) tint(c int) float64 { return g[c] - g[(c+1)%3] }

func (c *comparison) exposure() Sign {
	change := c.gains.mean()
	if math.Abs(c.gains.shared()) < math.Abs(change)/3 { // one colour's doing
		change = c.gains.shared()
	}
	sign := Sign{Cause: TooBright, Strength: c.ratioStrength(change, leastLight, c.Light.Spread)}
	if sign.Detail = fmt.Sprintf("the picture is %.0f %% brighter", 100*math.Expm1(change)); change < 0 {
		sign.Cause, sign.Detail = TooDark, fmt.Sprintf("the picture is %.0f %% darker", -100*math.Expm1(change))
	}
	return sign
}

// colour discounts, if the exposure has changed, whatever one tone curve for all colours explains:
// glare and a camera's gamma move dark colours more than bright ones.
func (c *comparison) colour(exposureChanged bool) Sign {
	sign, g, least := Sign{Cause: ColourShift}, c.gains, leastTint
	if exposureChanged {
		g, least = gainsOf(c.alongOneCurve(), c.tones), leastTint+math.Abs(c.gains.mean())/4
	}
	for this := range g {
		if strength := c.strength(g.tint(this), least+max(c.lag(this), c.lag((this+1)%3)), c.Tint[this].Spread); strength > sign.Strength {
			more, less := this, (this+1)%3
			if g.tint(this) < 0 {
				more, less = less, more
			}
			sign.Strength = strength
			sign.Detail = fmt.Sprintf("there is %.0f %% more %s against %s", 100*math.Expm1(g[more]-g[less]), colours[more], colours[less])
		}
	}
	return sign
}

// lag is how far a dark colour may seem to trail a change of light, for the level that toneRatio forgives it.
func (c *comparison) lag(colour int) float64 {
	if level := c.Tones[colour*core.SurveyTones+core.SurveyTones/2]; level < dark {
		return min(math.Abs(c.gains.mean()), 1/(level+1))
	}
	return 0
}

// alongOneCurve is the baseline's tones, moved by the straight line that best fits them to the present ones.
func (c *comparison) alongOneCurve() []float64 {
	var then, now []float64
	for i, tone := range c.tones {
		if tone > black && max(tone, c.Tones[i]) < white {
			then, now = append(then, c.Tones[i]), append(now, tone)
		}
	}
	if len(then) < 2 || stat.Variance(then, nil) < 1 {
		return c.Tones
	}
	offset, slope := stat.LinearRegression(then, now, nil, false)
	return each(c.Tones, func(tone float64) float64 { return min(max(offset+slope*tone, 0), 255) })
}
