//go:build reference

package reference

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/mqtt"
	"andon/internal/rig"
	"andon/internal/rig/centre"
	"andon/internal/rig/site"
	"andon/internal/rtspcam"
)

// linkedStation makes a station with a broker and a centre of its own.
func linkedStation(t testing.TB, config string) (*site.Station, *centre.Centre) {
	broker := rig.StartMosquitto(t)
	return site.New(t, "mqtt: {url: "+broker.URL()+"}\n"+config), centre.Start(t, mqtt.Broker{URL: broker.URL()})
}

func rowsBelowHeader(t *testing.T, path string) [][]string {
	file, err := os.Open(data(path))
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	return rows[1:]
}

func numberIn(t *testing.T, text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return number
}

func TestAStationInspectsRealPartsFromAFolder(t *testing.T) {
	s, c := linkedStation(t, `
cameras: [{id: screw, source: "`+data("parts/ballscrew/test")+`"}]
rules: [{id: pitting, camera: screw, model: "`+data("models/ballscrew-classifier.onnx")+`", review_at: 0.35, reject_at: 0.8}]`)
	want := map[string]float64{}
	for _, row := range rowsBelowHeader(t, "scores/ballscrew.csv") {
		want[data(row[0])] = numberIn(t, row[1])
	}

	inspections := s.Once()
	require.Len(t, inspections, len(want))
	var escape wire.Inspection
	for _, inspection := range inspections {
		assert.InDelta(t, want[data("parts/ballscrew/test/"+inspection.Source)], float64(*inspection.Score), 0.02)
		if inspection.Verdict == core.Pass && filepath.Dir(inspection.Source) == "defect" {
			escape = inspection
		}
	}
	label := site.Ask[wire.Label](s, "override", escape.ID, "defect")[0]
	assert.True(t, label.Override)
	s.Start().AwaitStatus("the outbox to empty", func(status wire.Status) bool { return status.Outbox.Records == 0 })
	assert.Empty(t, s.Inspections())

	c.Await(label.ID)
	assert.ElementsMatch(t, inspections, centre.Records[wire.Inspection](c, wire.InspectionKind))
	pictures, uncertain := c.Pictures(), 0
	for _, inspection := range inspections {
		if inspection.Verdict == core.Review || inspection.ID == escape.ID {
			original, err := os.ReadFile(data("parts/ballscrew/test/" + inspection.Source))
			require.NoError(t, err)
			assert.Equal(t, original, pictures[inspection.ID])
			uncertain++
		}
	}
	assert.Greater(t, uncertain, 20)
}

func TestAStationWatchesPeopleOverRTSP(t *testing.T) {
	t.Parallel()
	camera, err := rtspcam.Start(rtspcam.Options{File: data("video/people.mp4"), Loop: true, WaitForReader: true})
	require.NoError(t, err)
	defer camera.Close()
	s, c := linkedStation(t, `
cameras: [{id: door, source: "`+camera.URL()+`"}]
rules:
  - {id: person, camera: door, model: "`+data("models/yolo11n-320.onnx")+`", trigger: each, classes: [person], review_at: 0.25, reject_at: 0.85}`)
	s.Start()
	with := func(verdict core.Verdict) wire.Inspection {
		return s.AwaitInspection(string(verdict), func(i wire.Inspection) bool { return i.Verdict == verdict })
	}
	uncertain, rejected := with(core.Review), with(core.Reject)
	assert.Equal(t, "person", uncertain.Detections[0].Class)
	assert.NotEmpty(t, c.AwaitPicture(uncertain.ID))
	c.Await(with(core.Pass).ID, site.Ask[wire.Label](s, "override", rejected.ID, "good")[0].ID)
	assert.NotEmpty(t, c.AwaitPicture(rejected.ID))
}

func TestSixPeopleRaiseSixAlerts(t *testing.T) {
	t.Parallel()
	s, c := linkedStation(t, `
cameras: [{id: door, name: Side door, source: "`+data("video/people.mp4")+`"}]
rules:
  - id: person
    camera: door
    model: "`+data("models/yolo11n-320.onnx")+`"
    trigger: each
    classes: [person]
    review_at: 0.4
    reject_at: 0.4
    alert: {text: "Someone at {camera}", hold: 1s, clear: 1s}`)
	inspections := s.Once()
	c.Await(inspections[len(inspections)-1].ID)
	alerts := centre.Records[wire.Alert](c, wire.AlertKind)
	require.Len(t, alerts, 6)
	for i, frames := range [][2]float64{{63, 195}, {229, 446}, {503, 697}, {745, 866}, {926, 1197}, {1235, 1357}} {
		frame := numberIn(t, alerts[i].Source)
		t.Logf("alert %d in frame %v", i+1, frame)
		assert.True(t, frames[0] <= frame && frame <= frames[1])
		assert.Equal(t, "Someone at Side door", alerts[i].Text)
		assert.NotEmpty(t, c.AwaitPicture(alerts[i].Inspection))
	}
}

func TestAStationInspectsEachCookieOnce(t *testing.T) {
	t.Parallel()
	inspections := site.New(t, `
cameras: [{id: belt, source: "`+data("video/cookie-belt.mp4")+`"}]
rules: [{id: cookie, camera: belt, model: model.onnx, trigger: part, zone: [0.33, 0.15, 0.67, 0.85], review_at: 0.9, reject_at: 1}]`).Once()
	rows := rowsBelowHeader(t, "video/cookie-belt.csv")
	require.Len(t, inspections, len(rows))
	const stopBegins, stopEnds = 314, 414
	for i, row := range rows {
		centred, frame := numberIn(t, row[1]), numberIn(t, inspections[i].Source)
		if centred != stopBegins || frame < stopBegins || frame > stopEnds {
			assert.InDelta(t, centred, frame, 3, "part %s", row[0])
		}
		assert.Equal(t, core.Pass, inspections[i].Verdict)
	}
}
