package tune

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestChecks(t *testing.T) {
	column := func(name string, value func(r *Rows, row int) string) func(*Rows) {
		return func(r *Rows) {
			c := &Column{Name: name}
			for row := range r.Score {
				c.Add(value(r, row))
			}
			r.Columns = append(r.Columns, c)
		}
	}
	for want, spoil := range map[string]func(*Rows){
		"":                         func(*Rows) {},
		"Too few labelled defects": func(r *Rows) { *r = Rows{Score: r.Score[:100], Defect: r.Defect[:100]} },
		"without one mistake": func(r *Rows) {
			for row, score := range r.Score {
				r.Defect[row] = score > 1.5
			}
		},
		"The row order predicts": func(r *Rows) {
			for row := range r.Score {
				r.Defect[row], r.Score[row] = row > 900, r.Score[row]+float64(row/900)
			}
		},
		"The id or file name predicts": func(r *Rows) {
			for row := range r.ID {
				r.ID[row] = fmt.Sprint("img", map[bool]int{true: 5000}[r.Defect[row]]+row)
			}
		},
		"The supplier predicts": column("supplier", func(r *Rows, row int) string { return fmt.Sprint(r.Defect[row] || row%5 == 0) }),
		`no labelled defects from shift "night"`: column(ShiftColumn, func(r *Rows, row int) string {
			return map[bool]string{true: "night", false: "day"}[!r.Defect[row] && row%9 == 0]
		}),
		`no labelled rows from camera "cam-2"`: func(r *Rows) {
			column(CameraColumn, func(*Rows, int) string { return "cam-1" })(r)
			r.Columns[0].Declare("cam-2")
		},
		"between 22:00 and 06:00": func(r *Rows) {
			for row := range r.Time {
				r.Time[row] = int64(row/16)*day + int64(6+row%16)*hour
			}
		},
		`2 of the rows repeat the id of an earlier row, such as "x", 1 with a different label`: func(r *Rows) {
			r.ID[0], r.ID[1], r.ID[2], r.Defect[0], r.Defect[1], r.Defect[2] = "x", "x", "x", true, true, false
		},
	} {
		rows, random := line{rate: 0.1, lead: 2, parts: 1000}.draw(5), rand.New(rand.NewPCG(1, 2))
		for row := range rows.Score {
			// A folder named after the label is no leak.
			rows.ID, rows.Time = append(rows.ID, fmt.Sprintf("%v/%x", rows.Defect[row], random.Uint64())), append(rows.Time, int64(row)*hour)
		}
		spoil(&rows)
		if findings := analyse(t, rows, plain).Findings; want == "" {
			assert.Empty(t, findings)
		} else {
			assert.Contains(t, fmt.Sprint(findings), want)
		}
	}
}
