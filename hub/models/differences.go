package models

import (
	"context"

	"andon/decide/tune"
	"andon/hub/store"
	"andon/infer"
	"andon/internal/core"
	"andon/internal/picture"
)

// Difference is a part of the sign-off set that the candidate judges otherwise than the line did.
type Difference struct {
	store.Ref
	Label     core.Label   `json:"label"`
	Class     string       `json:"class,omitempty"`
	AsItRan   core.Verdict `json:"as_it_ran"`
	Candidate core.Verdict `json:"candidate"`
	Cheaper   bool         `json:"cheaper"`
}

// differences has the first few that the candidate makes dearer, and then the first few that it makes cheaper.
func (s set) differences(costs tune.Costs, candidate *Contender) []Difference {
	const ofEach = 6
	found := map[bool][]Difference{}
	for i, r := range s.rows {
		saving := costs.Price(r.Label, r.Verdict) - costs.Price(r.Label, candidate.verdicts[i])
		if cheaper := saving > 0; saving != 0 && len(found[cheaper]) < ofEach {
			found[cheaper] = append(found[cheaper], Difference{r.Ref, r.Label, r.LabelClass, r.Verdict, candidate.verdicts[i], cheaper})
		}
	}
	return append(found[false], found[true]...)
}

// HeatMap is a JPEG of a frame, tinted by what a model that the hub holds makes of it.
func (w *Workshop) HeatMap(ctx context.Context, hash core.ModelHash, of store.Ref) (jpeg []byte, err error) {
	err = w.easel.take(ctx, func() error {
		frame, err := w.load(ctx, of)
		if err != nil {
			return err
		}
		defer frame.Close()
		model, err := w.open(ctx, hash)
		if err != nil {
			return err
		}
		defer model.Close()
		_, heat, err := model.HeatMap(frame)
		if err != nil {
			return err
		}
		defer heat.Close()
		painted, err := infer.Paint(frame, heat)
		if err != nil {
			return err
		}
		defer painted.Close()
		jpeg, err = picture.EncodeJPEG(painted)
		return err
	})
	return jpeg, err
}
