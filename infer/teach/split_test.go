package teach

import (
	"crypto/sha256"
	"fmt"
	"image"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
	"pgregory.net/rapid"

	"andon/internal/core"
)

func photoOf(content int, label core.Label, lot, part string) *photo {
	return &photo{Label: label, Lot: lot, Part: part, digest: sha256.Sum256(fmt.Append(nil, content))}
}

func TestFoldsKeepLotsPartsAndCopiesWhole(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		name := func(kinds int) string {
			return rapid.SampledFrom([]string{"", fmt.Sprint(rapid.IntRange(0, kinds).Draw(t, "name"))}).Draw(t, "named")
		}
		lots, photos := rapid.IntRange(0, 20).Draw(t, "lots"), []*photo{}
		for i := range rapid.IntRange(MinGood, 60).Draw(t, "photos") {
			label := rapid.SampledFrom([]core.Label{core.Good, core.Good, core.Good, core.Defect}).Draw(t, "label")
			photos = append(photos, photoOf(i-rapid.IntRange(0, 1).Draw(t, "copy"), label, name(lots), name(500)))
		}
		wholeLots, err := split(photos, true)
		if err != nil {
			require.ErrorIs(t, err, core.ErrInvalid)
			return
		}
		for _, a := range photos {
			for _, b := range photos {
				if a.digest == b.digest || a.Part != "" && a.Part == b.Part || wholeLots && a.Lot != "" && a.Lot == b.Lot {
					require.Equal(t, a.fold, b.fold)
				}
			}
		}
		for fold := range folds + 1 {
			require.GreaterOrEqual(t, tallyOf(those(photos, func(p *photo) bool { return p.fold == fold })).good, 2)
		}
	})
}

func TestOneLotIsDividedAndALoneDefectIsLearned(t *testing.T) {
	photos := []*photo{photoOf(-1, core.Defect, "L1", "")}
	for i := range MinGood {
		photos = append(photos, photoOf(i, core.Good, "L1", ""))
	}
	wholeLots, err := split(photos, true)
	require.NoError(t, err)
	assert.False(t, wholeLots)
	assert.NotEqual(t, heldOut, photos[0].fold)
}

func TestThePartInAnotherLightStaysInItsFold(t *testing.T) {
	t.Parallel()
	dimmed := strips(core.Good, 0, 24, func(img *gocv.Mat) error { img.MultiplyFloat(0.7); return nil })
	photos, err := (&teacher{backbone: Builtin()}).survey(t.Context(), append(strips(core.Good, 0, 24, nil), dimmed...))
	require.NoError(t, err)
	_, err = split(photos, true)
	require.NoError(t, err)
	foldOf := make([]int, len(photos))
	for _, p := range photos {
		foldOf[p.index] = p.fold
	}
	assert.Equal(t, foldOf[:24], foldOf[24:])
}

func TestWarnsOfSizesAndLabelsThatGiveThemselvesAway(t *testing.T) {
	photos := []*photo{photoOf(0, core.Defect, "", ""), photoOf(0, core.Good, "", "")}
	photos[0].Name, photos[1].Name = "defect/a.png", "good/b.png"
	for i := range 30 {
		photos = append(photos, photoOf(1+i, []core.Label{core.Good, core.Defect}[i%2], "", ""))
		photos[2+i].size = image.Pt(100+i%2, 100)
	}
	warnings := cautions(photos)
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0], "defect/a.png and good/b.png")
	assert.Contains(t, warnings[1], "size alone predicts")
}

func TestJudgeCountsPairsAndNeverClaimsCertainty(t *testing.T) {
	var scores []Scored
	for i := range 20 {
		scores = append(scores, Scored{Label: core.Good, Score: core.Score(i)})
	}
	mixed := Judge(append(scores, Scored{Label: core.Defect, Score: 4}, Scored{Label: core.Defect, Score: 30}))
	assert.InDelta(t, (4.5+20)/40, mixed.AUROC, 1e-9)
	assert.Equal(t, []int{1, 1}, []int{mixed.Caught, mixed.FalseAlarms})
	assert.True(t, mixed.Low < 0.5 && mixed.High > 0.8, mixed.Ranking)
	perfect := Judge(append(scores, Scored{Label: core.Defect, Score: 30}))
	assert.True(t, perfect.AUROC == 1 && perfect.High == 1 && perfect.Low < 0.7, perfect.Ranking)
}
