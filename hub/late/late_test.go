package late

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/ingest"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig/stock"
)

func filled(t *testing.T) *store.Store {
	s := stock.Open(t, t.TempDir())
	for n, part := range [][3]string{{"first try", "P1", "crack"}, {"1", "P1", "crack"}, {"2", "P2", "crack"}, {"3", "P3", "crack"}, {"3 again", "P3", "print"}} {
		header := wire.Header{ID: part[0], Kind: wire.InspectionKind, Time: time.Unix(1e9+int64(n), 0)}
		record := wire.Inspection{Header: header, Rule: part[2], Verdict: core.Pass, Context: core.Context{core.Part: part[1]}}
		require.NoError(t, s.Keep(t.Context(), []ingest.Delivery{{Station: "s", Header: header, JSON: wire.Encode(record)}}))
	}
	return s
}

func standingOf(t *testing.T, s *store.Store, id string) store.Standing {
	i, err := s.Inspection(t.Context(), store.Ref{Station: "s", ID: id})
	require.NoError(t, err)
	return i.Standing
}

func TestEveryRowIsAccountedFor(t *testing.T) {
	s := filled(t)
	const clean = "part,disposition,label,cost\nP1,return,,180\nP2,rework,good,2.50\nP3,scrap,defect,\nP9,scrap,defect,\nP2,,,\n"
	result, err := Import(t.Context(), s, strings.NewReader(clean), Defaults{}, "ada")
	require.NoError(t, err)
	assert.Equal(t, []int{5, 2, 0, 3}, []int{result.Rows, result.Added, result.Known, result.Skipped})
	for i, why := range []string{"name the rule", "no inspection", "gives no label"} {
		assert.Contains(t, result.Reasons[i].Why, why)
	}
	assert.Equal(t, core.Defect, standingOf(t, s, "1").Label)
	assert.Empty(t, standingOf(t, s, "first try").Label)
	assert.Equal(t, new(2.5), standingOf(t, s, "2").Paid)

	const saved = "\ufeffReturns, week 2\r\n\r\nSerial No.;Disposition;LABEL;Cost (EUR)\r\np1;Returned;;180\r\nP2;Reworked;OK;2,50\r\n;;;\r\nP3;Scrapped;NG;\r\n"
	result, err = Import(t.Context(), s, strings.NewReader(saved), Defaults{Rule: "crack"}, "ada")
	require.NoError(t, err)
	assert.Equal(t, Result{Rows: 3, Added: 1, Known: 2, Reasons: []Reason{}}, result)
	assert.Empty(t, standingOf(t, s, "3 again").Label)
}

func TestAFaultyRowStoresNothing(t *testing.T) {
	s := filled(t)
	for file, says := range map[string]string{
		"part,label\nP1,defect\nP2,maybe\n":            "line 3",
		"part,label,cost\nP1,defect,1\nP2,good,-4\n":   "from 0 up",
		"part,label,cost\nP1,defect,1\nP2,good,lots\n": "lots",
		"item,label\nP1,defect\n":                      "no column is called part",
	} {
		_, err := Import(t.Context(), s, strings.NewReader(file), Defaults{}, "ada")
		assert.ErrorIs(t, err, core.ErrInvalid)
		assert.ErrorContains(t, err, says)
	}
	assert.Empty(t, standingOf(t, s, "1").Label)
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("part,disposition,label,cost,note\nP1,return,defect,1,x\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, _, err := read(bytes.NewReader(file), Defaults{}); err != nil {
			require.ErrorIs(t, err, core.ErrInvalid)
		}
	})
}

func importing(t *testing.T, s *store.Store, file string, defaults Defaults) Result {
	result, err := Import(t.Context(), s, strings.NewReader(file), defaults, "ada")
	require.NoError(t, err)
	return result
}

func TestAPartThatWasReworkedAndThenPassedIsNoEscape(t *testing.T) {
	s := stock.Open(t, t.TempDir())
	inspect := func(n int64, verdict core.Verdict) {
		header := wire.Header{ID: string(verdict), Kind: wire.InspectionKind, Time: time.Unix(1e9+n, 0)}
		record := wire.Inspection{Header: header, Rule: "crack", Verdict: verdict, Context: core.Context{core.Part: "P1"}}
		require.NoError(t, s.Keep(t.Context(), []ingest.Delivery{{Station: "s", Header: header, JSON: wire.Encode(record)}}))
	}
	inspect(1, core.Reject)
	assert.Equal(t, 1, importing(t, s, "part,label\nP1,defect\n", Defaults{}).Added)
	inspect(2, core.Pass)
	assert.Equal(t, 1, importing(t, s, "part,label\nP1,defect\n", Defaults{}).Known)
	assert.Equal(t, 1, importing(t, s, "part,label,disposition\nP1,defect,Reworked\n", Defaults{}).Added)
	assert.Contains(t, importing(t, s, "part,label,note\nP1,defect,burr\n", Defaults{}).Reasons[0].Why, "give the disposition")
	assert.Equal(t, "rework", standingOf(t, s, "reject").Disposition)
	assert.Empty(t, standingOf(t, s, "pass").Label)

	importing(t, s, "part,disposition\nP1,Customer return\n", Defaults{Label: core.Good})
	assert.Equal(t, core.Defect, standingOf(t, s, "pass").Label)
}

func TestOnlyADateSettlesRowsThatContradict(t *testing.T) {
	s := filled(t)
	assert.Equal(t, 2, importing(t, s, "part,label\nP2,defect\nP2,good\n", Defaults{}).Skipped)
	result := importing(t, s, "Date;part;label;disposition;status\n09.01.2027;P2;defect;;\n05.01.2027;P2;good;;\n;P1;;hold;defect\n", Defaults{})
	assert.Equal(t, Result{Rows: 3, Added: 3, Unlabelled: 1, Unused: []string{"status"}, Reasons: []Reason{}}, result)
	assert.Equal(t, core.Defect, standingOf(t, s, "2").Label)
}

func TestADefectThatComesBackIsADefectAgain(t *testing.T) {
	s := filled(t)
	const header, log = "date,part,label\n", "2027-01-05,P1,defect\n2027-01-06,P1,good\n2027-01-07,P1,defect\n"
	assert.Equal(t, 3, importing(t, s, header+log, Defaults{}).Added)
	assert.Equal(t, 3, importing(t, s, header+log, Defaults{}).Known)
	assert.Equal(t, core.Defect, standingOf(t, s, "1").Label)

	for row := range strings.Lines(strings.ReplaceAll(log, "P1", "P2")) {
		assert.Equal(t, 1, importing(t, s, header+row, Defaults{}).Added)
	}
	assert.Equal(t, 1, importing(t, s, header+"06.01.2027,P2,good\n", Defaults{}).Known)
	assert.Equal(t, core.Defect, standingOf(t, s, "2").Label)

	undated := func(label string) Result {
		return importing(t, s, "part,label\nP3,"+label+"\n", Defaults{Rule: "crack"})
	}
	undated("defect")
	undated("good")
	assert.Equal(t, 1, undated("good").Known)
	again := undated("defect")
	require.Equal(t, 1, again.Skipped)
	assert.Contains(t, again.Reasons[0].Why, "give it a date")
}
