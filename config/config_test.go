package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/decide"
	"andon/internal/core"
)

func loadText(t testing.TB, folder, text string) (*Config, error) {
	t.Chdir(folder)
	require.NoError(t, os.WriteFile("andon.yaml", []byte(text), 0o600))
	config, err := Load("andon.yaml")
	if err == nil {
		config.file = nil
	}
	return config, err
}

func reference(t *testing.T) string {
	text, err := os.ReadFile("reference.yaml")
	require.NoError(t, err)
	return string(text)
}

func TestTheReferenceShowsTheDefaults(t *testing.T) {
	text, folder := reference(t), t.TempDir()
	annotated, err := loadText(t, folder, text)
	require.NoError(t, err)
	bare, err := loadText(t, folder, `
station: press-3
mqtt: {url: "mqtts://broker.example:8883"}
cameras: [{id: cam-07, source: "rtsp://camera.example/stream1"}, {id: drop, source: ./incoming}]
rules:
  - {id: crack, camera: cam-07, trigger: part}
  - {id: shelf, camera: cam-07, trigger: interval, every: 2s, alert: {text: "Empty shelf at {camera}"}}
  - {id: dropped, camera: drop}`)
	require.NoError(t, err)
	assert.Equal(t, bare, annotated)
}

func TestTheReferenceShowsEveryKeyInUse(t *testing.T) {
	text, folder := reference(t), t.TempDir()
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			walk(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				if key := field.Tag.Get("yaml"); key != "" && key != "-" {
					assert.Regexp(t, `\b`+key+`:`, text)
					walk(field.Type)
				}
			}
		}
	}
	walk(reflect.TypeFor[Config]())

	t.Setenv("ANDON_API_TOKEN", "0123456789abcdef")
	t.Setenv("CAMERA_PASSWORD", "p@ss#/?%41:@")
	require.NoError(t, os.WriteFile(filepath.Join(folder, "mqtt.password"), []byte("from a file\r\n"), 0o600))
	config, err := loadText(t, folder, strings.ReplaceAll(text, "\n#> ", "\n"))
	require.NoError(t, err)
	assert.Equal(t, "p@ss#/?%41:@", config.Cameras[0].Password.Reveal())
	assert.Equal(t, "from a file", config.MQTT.Broker().Password)
	assert.Equal(t, filepath.Join(folder, "models/b200.onnx"), config.Rules[0].SKUs["B-200"].Model)
	assert.Equal(t, "night", config.Timetable.At(time.Date(2027, 1, 5, 1, 0, 0, 0, time.UTC)))
	assert.NotRegexp(t, "p@ss|from a file|0123456789abcdef|camera.example", fmt.Sprintf("%v %+v %#v", config, config, *config.MQTT))

	t.Setenv("CAMERA_PASSWORD", "")
	_, err = Load("andon.yaml")
	assert.ErrorContains(t, err, "the environment variable CAMERA_PASSWORD is not set")
	_, err = LoadWithoutSecrets("andon.yaml")
	assert.NoError(t, err)
}

const minimal = `station: s
cameras:
  - id: cam
    source: rtsp://user:hunter2@127.0.0.1/a
rules:
  - id: crack
    camera: cam
    trigger: part
`

func TestFaultsNameTheirLineAndCause(t *testing.T) {
	for want, addition := range map[string]string{
		`:9: unknown key "reveiw_at"; did you mean "review_at"?`:      "    reveiw_at: 0.3",
		`:9: unknown key "Zone"; did you mean "zone"?`:                "    Zone: [0, 0, 1, 1]",
		`:9: unknown key "audit_rate"; it belongs at another level`:   "audit_rate: 0.1",
		`:9: rule "crack": review_at 0.9 is above reject_at 0.8`:      "    review_at: 0.9\n    reject_at: 0.8",
		`:9: rule "crack": give both review_at and reject_at`:         "    review_at: 0.9",
		`:9: expected a number such as 0.35`:                          "    review_at: 0,35",
		`:10: expected a number such as 0.35`:                         "    review_at: 0.3\n    reject_at: 80%",
		`must be finite`:                                              "    review_at: NaN\n    reject_at: 1",
		`:9: mapping key "trigger" already defined`:                   "    trigger: each",
		`:9: "2" is not a length of time`:                             "    deadline: 2",
		`:9: rule "crack": every belongs to trigger: interval`:        "    every: 2s",
		`:9: corner [10 10] is outside the frame`:                     "    zone: [10, 10, 600, 400]",
		`:9: a rectangle is [left, top, right, bottom]`:               "    zone: [0.5, 0.5, 0.2, 0.2]",
		`:9: write an area as`:                                        "    zone: [0,3, 0,1, 0,7, 0,9]",
		`:9: the corners enclose no area`:                             "    zone: [[0, 0], [0.5, 0.5], [1, 1]]",
		`:9: rule "crack": audit_rate 5 must be a share`:              "    audit_rate: 5",
		`:10: "reveiw_at" looks like a misspelt "review_at"`:          "    when:\n      - {sku: A, reveiw_at: 0.1, reject_at: 0.2}",
		`two lines for sku=A`:                                         "    model: m.onnx\n    when: [{sku: A, review_at: 0.1, reject_at: 0.2}]\n    skus: {A: {review_at: 0.1, reject_at: 0.2}}",
		`:11: rule "crack": SKU "B": give both`:                       "    model: m.onnx\n    skus:\n      B: {review_at: 0.1}",
		`:9: rule "crack": {camrea} in the alert's text`:              `    alert: {text: "Gap at {camrea} in {store}"}`,
		`:9: plc: Modbus has no authentication`:                       `plc: {listen: "0.0.0.0:502"}`,
		`:9: write a bound as`:                                        "    bounds: {review_at: [0.5, 0.1]}",
		`:10: rule "other": camera "cma" is not the id of any camera`: "  - id: other\n    camera: cma",
		`:9: rule "other": say when to inspect`:                       "  - id: other\n    camera: cam",
		`:9: rule "crack": another rule has this id`:                  "  - {id: crack, camera: cam, trigger: part}",
		`:9: listen 0.0.0.0:8470 opens the API to the network`:        "listen: 0.0.0.0:8470",
		`:9: listen :8470 opens the API to the network`:               `listen: ":8470"`,
		`:9: mqtt: mqtt:// would send images and passwords`:           "mqtt: {url: mqtt://broker.example}",
		`:9: mqtt: give the username and password in their own`:       `mqtt: {url: "mqtts://u:hunter2@broker.example"}`,
		`:9: "1,5GB" is not a size`:                                   `storage: {outbox: "1,5GB"}`,
		`:9: shifts: timezone must be a name`:                         `shifts: {timetable: [{name: a, from: "6:00", to: "14:00"}]}`,
		`:10: a second YAML document starts here`:                     "---\nstation: t",
		`:9: brackets are nested more than`:                           "    zone: " + strings.Repeat("[", 100_000),
	} {
		_, err := loadText(t, t.TempDir(), minimal+addition+"\n")
		if assert.ErrorContains(t, err, want) {
			assert.ErrorIs(t, err, core.ErrInvalid)
			assert.True(t, strings.HasPrefix(err.Error(), "andon.yaml:"), err)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestTextThatLooksLikeANumberStaysAsTyped(t *testing.T) {
	config, err := loadText(t, t.TempDir(), "\ufeff"+strings.ReplaceAll(minimal+`    model: m.onnx
    zone: &belt [0, 0, 1, .5]
    deadline: &short 1 s
    when: [{lot: 1.10, review_at: 1e-3, reject_at: 1}]
    skus:
      007: {zone: *belt}
      0x10:
    alert: {text: x, hold: *short}
storage: {outbox: 2 gb}
mqtt: {url: mqtt://localhost, username: 010, password: 0123}
`, "\n", "\r\n"))
	require.NoError(t, err)
	rule := config.Rules[0]
	assert.Equal(t, map[string]SKU{"007": {Zone: Zone(core.Rectangle(0, 0, 1, 0.5))}, "0x10": {}}, rule.SKUs)
	assert.Equal(t, []decide.Line{{Context: core.Context{"lot": "1.10"}, ReviewAt: 0.001, RejectAt: 1}}, rule.Lines)
	assert.Equal(t, Duration(time.Second), rule.Alert.Hold)
	assert.Equal(t, "0123", config.MQTT.Password.Reveal())
	assert.Equal(t, Storage{Outbox: 2e9, Recent: defaults().Storage.Recent}, config.Storage)
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          core.Context
	}{
		{"{lot}_{part}", "2027/L7_P_1.JPG", core.Context{"lot": "L7", "part": "P_1"}},
		{"{sku}/*-{part}.jpg", "line/A.1/cam(2)-99.png", core.Context{"sku": "A.1", "part": "99"}},
		{"img.{part}", "imgX7.png", nil},
		{"{lot}_{part}", "L7_x/plain.png", nil},
	} {
		config, err := loadText(t, t.TempDir(), fmt.Sprintf("station: s\ncameras: [{id: c, source: in, pattern: %q}]\nrules: [{id: r, camera: c}]", c.pattern))
		require.NoError(t, err)
		context, matched := config.Cameras[0].Pattern.Match(c.name)
		assert.Equal(t, c.want, context, c.name)
		assert.Equal(t, c.want != nil, matched)
	}
}

func FuzzLoad(f *testing.F) {
	text, err := os.ReadFile("reference.yaml")
	require.NoError(f, err)
	f.Add(string(text))
	f.Add(minimal + "    when: [{sku: A, review_at: 0.1, reject_at: 0.2}]\n    zone: [[0, 0], [1, 0], [1, 1]]")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file") { // a secret's file could be any on this machine
			text = strings.ReplaceAll(text, "file", "env")
		}
		if _, err := loadText(t, t.TempDir(), text); err != nil {
			require.ErrorIs(t, err, core.ErrInvalid)
		}
	})
}

func BenchmarkLoad5000SKUs(b *testing.B) {
	text, folder := minimal+"    model: m.onnx\n    skus:\n", b.TempDir()
	for i := range 5000 {
		text += fmt.Sprintf("      S%d: {zone: [0, 0, 1, 1], review_at: 0.1, reject_at: 0.2}\n", i)
	}
	for b.Loop() {
		_, err := loadText(b, folder, text)
		require.NoError(b, err)
	}
}

func TestARuleThatFeedsAPLCHasADeadline(t *testing.T) {
	config, err := loadText(t, t.TempDir(), minimal+"plc: {listen: 127.0.0.1:5020}")
	require.NoError(t, err)
	assert.Equal(t, Duration(2*time.Second), config.Rules[0].Deadline)
}

func TestAKeyWithoutAValueIsNotTakenForOneThatIsLeftOut(t *testing.T) {
	for _, blank := range []string{
		"plc:", "plc: null", "plc: ~\n#  listen: 127.0.0.1:502", "mqtt:", "api:", "shifts:", "webhook:", "storage: {outbox: }",
		"    alert:", "    bounds:", "    reject_limits:", "    skus:", "    zone:", "    model:", "    skus: {A: {zone: }}",
	} {
		_, err := loadText(t, t.TempDir(), minimal+blank+"\n")
		assert.ErrorIs(t, err, core.ErrInvalid, blank)
		assert.Regexp(t, "^andon.yaml:9: `[a-z_]+` has no value", err, blank)
	}
	_, err := loadText(t, t.TempDir(), minimal+"mqtt: {url: mqtt://localhost, username: u, password: {hunter2}}")
	assert.ErrorContains(t, err, "put quotes around")
	assert.NotContains(t, err.Error(), "hunter2")

	config, err := loadText(t, t.TempDir(), minimal+"    skus: &all {A, B}\nplc: {}")
	require.NoError(t, err)
	assert.Equal(t, &PLC{Listen: "127.0.0.1:5020", Rules: []string{"crack"}}, config.PLC)
}
