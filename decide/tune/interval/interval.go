// Package interval puts 95 % intervals around shares and totals of weighted counts.
//
// A weighted count is treated as a gamma variable, and its upper limit allows for one more row
// that the sample happened to miss (Fay and Feuer's method). With equal weights, a share's
// interval is then Clopper and Pearson's. Unlike the normal approximation or a bootstrap, this
// does not claim certainty when no escape has been seen, which is the case that matters most.
package interval

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// OneSidedZ is the number of standard errors in a one-sided 95 % bound.
const OneSidedZ = 1.645

const (
	twoSided = 0.975
	oneSided = 0.95
	// Past this many rows the gamma is as good as normal, and the exact functions converge slowly.
	manyRows = 1e4
)

// Estimate is a figure with its 95 % interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Times changes the unit. The factor must not be negative.
func (e Estimate) Times(factor float64) Estimate {
	return Estimate{e.Value * factor, e.Low * factor, e.High * factor}
}

// Complement is 1 less a share.
func (e Estimate) Complement() Estimate { return Estimate{1 - e.Value, 1 - e.High, 1 - e.Low} }

// Toward moves each end halfway out to that of another estimate, and at least as far as its value.
func (e Estimate) Toward(other Estimate) Estimate {
	return Estimate{e.Value, min(e.Low, (e.Low+other.Low)/2, other.Value), max(e.High, (e.High+other.High)/2, other.Value)}
}

// Count is a sum of sampling weights.
type Count struct {
	Sum      float64
	Variance float64 // for independent rows, the sum of the squared weights
	Unseen   float64 // the weight that one more row would have
}

// Plus joins the counts of two separate sets of rows.
func (c Count) Plus(other Count) Count {
	return Count{c.Sum + other.Sum, c.Variance + other.Variance, max(c.Unseen, other.Unseen)}
}

// Times scales every weight.
func (c Count) Times(factor float64) Count {
	return Count{c.Sum * factor, c.Variance * factor * factor, c.Unseen * factor}
}

// Within is c as a part of a total that is known exactly, and so varies less than a free count.
func (c Count) Within(total Count) Count {
	p := c.Sum / total.Sum
	c.Variance = c.Variance*(1-p)*(1-p) + max(total.Variance-c.Variance, 0)*p*p + p*c.Unseen*c.Unseen
	return c
}

func (c Count) withUnseen() Count {
	return Count{Sum: c.Sum + c.Unseen, Variance: c.Variance + c.Unseen*c.Unseen}
}

// shape is the number of equally weighted rows that would be as informative.
func (c Count) shape() float64 { return min(c.Sum*c.Sum/c.Variance, 1e12) }

func (c Count) quantile(p float64) float64 {
	if c.Sum <= 0 {
		return 0
	}
	shape := c.shape()
	if shape > manyRows {
		return c.Sum * math.Exp(distuv.UnitNormal.Quantile(p)/math.Sqrt(shape))
	}
	return mathext.GammaIncRegInv(shape, p) * c.Sum / shape
}

// Share estimates part / (part + rest). With nothing in either, it is 0, between 0 and 1.
func Share(part, rest Count) Estimate {
	share := Estimate{Low: 1 - upper(rest, part, twoSided), High: upper(part, rest, twoSided)}
	if part.Sum > 0 {
		share.Value = part.Sum / (part.Sum + rest.Sum)
	}
	return share
}

// Bound is the one-sided 95 % upper bound of part / (part + rest).
func Bound(part, rest Count) float64 { return upper(part, rest, oneSided) }

func upper(part, rest Count, confidence float64) float64 {
	if rest.Sum <= 0 {
		return 1
	}
	if part = part.withUnseen(); part.Sum <= 0 {
		return 0
	}
	a, b := part.shape(), rest.shape()
	var excess float64 // of the odds, over their estimate
	if min(a, b) > manyRows {
		excess = math.Exp(distuv.UnitNormal.Quantile(confidence) * math.Sqrt(1/a+1/b))
	} else {
		x := mathext.InvRegIncBeta(a, b, confidence)
		excess = x / (1 - x) * b / a
	}
	return 1 - 1/(1+excess*part.Sum/rest.Sum)
}

// Term is a count with a price, which may be negative.
type Term struct {
	Count Count
	Price float64
}

// Margins says how far the sum of independent terms may lie below and above its estimate. It joins
// the terms' own lopsided intervals (the MOVER method), so a few dear escapes skew it as they should.
func Margins(terms []Term) (below, above float64) {
	for _, term := range terms {
		down := term.Count.Sum - term.Count.quantile(1-twoSided)
		up := term.Count.withUnseen().quantile(twoSided) - term.Count.Sum
		if term.Price < 0 {
			down, up = up, down
		}
		below, above = math.Hypot(below, down*term.Price), math.Hypot(above, up*term.Price)
	}
	return below, above
}
