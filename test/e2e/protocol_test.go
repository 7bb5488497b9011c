package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent"
	"andon/agent/wire"
	"andon/decide"
	"andon/internal/core"
	"andon/internal/mqtt"
	"andon/internal/rig"
	"andon/internal/rig/centre"
	"andon/internal/rig/site"
	"andon/internal/rig/tinymodel"
)

func linkedTo(url string) string { return "mqtt: {url: " + url + ", ack_timeout: 300ms}" }

func crackPolicy(version int, rule string) string {
	return fmt.Sprintf(`{"version": %d, "rules": {"crack": {%s}}}`, version, rule)
}

const strictThresholds = `"review_at": 0.05, "reject_at": 0.15`

// awaitLine waits until mosquitto_sub has printed a message that is as wanted.
func awaitLine[T any](t *testing.T, subscriber *rig.Process, what string, wanted func(T) bool) (found T) {
	t.Helper()
	rig.Wait(t, what, func() bool {
		return slices.ContainsFunc(rig.JSONLines[T](t, subscriber.Stdout()), func(line T) bool { found = line; return wanted(line) })
	})
	return found
}

// pushByHand publishes a policy and returns the status that answers it.
func pushByHand(t *testing.T, broker *rig.Mosquitto, statuses *rig.Process, policy string) wire.Status {
	t.Helper()
	broker.Publish("andon/v1/s/policy", policy, "-r")
	hash := decide.PolicySHA256([]byte(policy))
	return awaitLine(t, statuses, "an answer to "+policy, func(status wire.Status) bool {
		return status.PolicySHA256 == hash || status.Refused != nil && status.Refused.SHA256 == hash
	})
}

func TestMosquittosOwnClientsCanPlayTheCentre(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	records, statuses := broker.Subscribe("andon/v1/s/records"), broker.Subscribe("andon/v1/s/status")
	s := site.New(t, linkedTo(broker.URL())+folderRule).Start()

	first := s.Inspect("1.png", 0.2)
	assert.Equal(t, core.Pass, first.Verdict)
	batch := awaitLine(t, records, "the record", func(struct{ Records []wire.Inspection }) bool { return true })
	assert.Equal(t, []wire.Inspection{first}, batch.Records)
	broker.Publish("andon/v1/s/ack", `{"ids": ["`+first.ID+`"]}`)
	s.AwaitStatus("the ack", func(status wire.Status) bool { return status.Outbox.Records == 0 })

	inForce := pushByHand(t, broker, statuses, crackPolicy(7, strictThresholds))
	require.Nil(t, inForce.Refused)
	assert.EqualValues(t, 7, inForce.PolicyVersion)
	assert.Equal(t, first.Model, inForce.Rules["crack"].Model)
	changed := s.Inspect("2.png", 0.2)
	assert.Equal(t, core.Reject, changed.Verdict)
	assert.EqualValues(t, 7, changed.PolicyVersion)
	assert.Contains(t, s.Andon("check").Stdout, "policy 7 outranks the config's thresholds")

	lenient := `"review_at": 0.9, "reject_at": 0.95`
	for reason, policy := range map[string]string{
		"malformed JSON":             `{"version": 8, "rules": {"crack": {` + lenient,
		"older than version 7":       crackPolicy(6, lenient),
		"already in force":           crackPolicy(7, lenient),
		`unknown key "reveiw_at"`:    crackPolicy(8, `"reveiw_at": 0.9, "reject_at": 0.95`),
		"0.95 is above reject_at":    crackPolicy(8, `"review_at": 0.95, "reject_at": 0.9`),
		"for model sha256:000000000": crackPolicy(8, lenient+`, "model": "sha256:`+strings.Repeat("0", 64)+`"`),
		"larger than the limit":      "",
	} {
		if policy == "" {
			broker.Publish("andon/v1/s/policy", strings.Repeat(" ", 5<<20)+crackPolicy(8, lenient), "-r")
			awaitLine(t, statuses, reason, func(status wire.Status) bool {
				return status.Refused != nil && strings.Contains(status.Refused.Reason, reason)
			})
			continue
		}
		status := pushByHand(t, broker, statuses, policy)
		require.NotNil(t, status.Refused, reason)
		assert.Contains(t, status.Refused.Reason, reason)
		assert.Equal(t, inForce.PolicySHA256, status.PolicySHA256)
	}
	broker.Publish("andon/v1/s/policy", "", "-r")
	assert.Equal(t, core.Reject, s.Inspect("3.png", 0.2).Verdict)

	tinymodel.Brightness(t, s.Path("model.onnx"), 0.01)
	s.Reload()
	replaced := s.Inspect("4.png", 0.2)
	assert.Equal(t, core.Review, replaced.Verdict)
	assert.Contains(t, pushByHand(t, broker, statuses, crackPolicy(9, lenient)).Refused.Reason, "model has changed")
	assert.Nil(t, pushByHand(t, broker, statuses, crackPolicy(999999999, lenient+`, "model": "`+string(replaced.Model)+`"`)).Refused)
	assert.Equal(t, core.Pass, s.Inspect("5.png", 0.2).Verdict)

	assert.Zero(t, site.Ask[wire.Status](s, "policy", "reset")[0].PolicyVersion)
	assert.EqualValues(t, 1, pushByHand(t, broker, statuses, crackPolicy(1, `"audit_rate": 1`)).PolicyVersion)
	s.Kill()
	awaitLine(t, statuses, "the will", func(status wire.Status) bool { return !status.Online })
}

func TestAnOutageAndAKillLoseNothingThatWasConfirmed(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	s := site.New(t, linkedTo(broker.URL())+folderRule).Start()
	pushByHand(t, broker, broker.Subscribe("andon/v1/s/status"), crackPolicy(3, `"review_at": 0.4, "reject_at": 0.6`))
	broker.Kill()

	for i := range 50 {
		s.Drop(fmt.Sprint(i, ".png"), float64(i)/50)
	}
	escape := s.AwaitInspection("a pass", func(i wire.Inspection) bool { return i.Verdict == core.Pass })
	label := site.Call[wire.Label](s, "POST", "/api/v1/labels", `{"inspection": "`+escape.ID+`", "label": "defect"}`)
	s.Kill()
	confirmed := s.Inspections()

	offline := s.Start().Inspect("offline.png", 0.7)
	assert.Equal(t, core.Reject, offline.Verdict)
	assert.EqualValues(t, 3, offline.PolicyVersion)

	broker.Start()
	c := centre.Start(t, mqtt.Broker{URL: broker.URL()})
	rig.Wait(t, "all 51 files", func() bool { return len(centre.Records[wire.Inspection](c, wire.InspectionKind)) >= 51 })
	status := s.AwaitStatus("the outbox to empty", func(status wire.Status) bool { return status.Outbox.Records == 0 })
	c.Await(label.ID)
	arrived, pictures := centre.Records[wire.Inspection](c, wire.InspectionKind), c.Pictures()
	assert.Subset(t, arrived, append(confirmed, s.Inspections()...))
	assert.Len(t, arrived, 51)
	assert.Len(t, c.All(), int(status.Outbox.LastSeq), "no seq is missing")
	named := []string{escape.ID}
	for _, finding := range centre.Records[wire.Finding](c, wire.FindingKind) { // the pictures grow brighter
		named = append(named, finding.Then, finding.Now)
	}
	for _, inspection := range arrived {
		original, err := os.ReadFile(s.Path("in/" + inspection.Source))
		require.NoError(t, err)
		if inspection.Verdict == core.Review || slices.Contains(named, inspection.ID) || inspection.Sample.Reason == core.AsReject {
			assert.Equal(t, original, pictures[inspection.ID], inspection.Source)
		} else {
			assert.NotContains(t, pictures, inspection.ID)
		}
	}
}

func TestARecordThatAProxySwallowedStillArrivesAfterAKill(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	var swallowing, swallowed atomic.Bool
	swallowing.Store(true)
	proxy := rig.StartProxy(t, broker.Address(), func(packet packets.ControlPacket, _ bool) bool {
		publish, ok := packet.(*packets.PublishPacket)
		if ok && publish.TopicName == "andon/v1/s/records" && swallowing.Load() {
			swallowed.Store(true)
			return false
		}
		return true
	})
	c, s := centre.Start(t, mqtt.Broker{URL: broker.URL()}), site.New(t, linkedTo(proxy.URL)+folderRule).Start()
	inspection := s.Inspect("a.png", 0)
	rig.Wait(t, "the publish", swallowed.Load)
	proxy.Cut()
	rig.Wait(t, "a reconnect", func() bool { return strings.Count(s.Stderr(), "connected to the broker") > 1 })
	s.Kill()
	assert.Empty(t, c.All())

	swallowing.Store(false)
	s.Start()
	c.Await(inspection.ID)
}

func TestADamagedOutboxIsReportedAndThePolicySurvives(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	s := site.New(t, linkedTo(broker.URL())+folderRule).Start()
	pushByHand(t, broker, broker.Subscribe("andon/v1/s/status"), crackPolicy(3, strictThresholds))
	s.Inspect("before.png", 0.2)
	s.Stop()
	broker.Publish("andon/v1/s/policy", "", "-r")
	require.NoError(t, os.Truncate(s.Path("data/outbox.db"), 10_000))

	c := centre.Start(t, mqtt.Broker{URL: broker.URL()})
	assert.Equal(t, core.Reject, s.Start().Inspect("after.png", 0.2).Verdict)
	rig.Wait(t, "the loss record", func() bool { return len(centre.Records[wire.Loss](c, wire.LossKind)) > 0 })
	assert.Equal(t, "damaged", centre.Records[wire.Loss](c, wire.LossKind)[0].Reason)
	assert.FileExists(t, s.Path("data/outbox.db.damaged"))
	s.Stop()

	rig.WriteFile(t, s.Path("data"), "policy.json", "")
	rig.WriteFile(t, s.Path("data"), "policy.copy.json", "")
	blind := s.Start().Inspect("blind.png", 0.2)
	assert.Equal(t, core.Review, blind.Verdict, "the config's more lenient thresholds must not take over")
	assert.Contains(t, blind.Reason, "the cached policy is damaged")
}

func TestCommandsRunOnceAndNotAfterTheyExpire(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	c, replies := centre.Start(t, mqtt.Broker{URL: broker.URL()}), broker.Subscribe("andon/v1/s/reply")
	s := site.New(t, linkedTo(broker.URL())+folderRule).Start()
	connected := func(status wire.Status) bool { return status.Link != nil && status.Link.Connected }
	s.AwaitStatus("the link", connected)
	soon := time.Now().Add(time.Hour).Format(time.RFC3339)
	command := func(id, expires, fields string, flags ...string) wire.Reply {
		broker.Publish("andon/v1/s/command", fmt.Sprintf(`{"id": %q, "expires": %q, %s}`, id, expires, fields), flags...)
		return awaitLine(t, replies, "the reply to "+id, func(reply wire.Reply) bool { return reply.ID == id })
	}

	assert.True(t, command("lot", soon, `"type": "set_context", "context": {"lot": "L9", "part": "P1"}, "newer": "field"`).OK)
	passed := s.Inspect("a.png", 0.1)
	assert.Equal(t, core.Context{"lot": "L9", "part": "P1"}, passed.Context)
	pulled := command("pull", soon, `"type": "pull_frame", "part": "P1"`, "-r")
	assert.Equal(t, site.Grey(0.1), string(c.Await(pulled.Frames...).Picture))
	assert.True(t, command("word", soon, `"type": "label", "inspection": "`+passed.ID+`", "label": "defect", "by": "centre"`).OK)
	assert.Equal(t, "centre", site.Call[[]agent.Past](s, "GET", "/api/v1/inspections?part=P1", "")[0].Label.By)
	assert.Contains(t, command("late", "2020-01-01T00:00:00Z", `"type": "set_context", "context": {"lot": "old"}`).Error, "expired")
	assert.Contains(t, command("odd", soon, `"type": "reboot"`).Error, "unknown type")
	assert.Equal(t, core.Error, command("trigger", soon, `"type": "trigger"`).Verdict)

	s.Kill()
	s.Start().AwaitStatus("the link", connected)
	assert.Equal(t, "L9", command("after", soon, `"type": "set_context"`).Context["lot"])
	assert.EqualValues(t, 2, s.Status().Outbox.LastSeq, "the retained command ran again")
}

func TestPolicyPushWaitsForTheStationsAnswer(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	s := site.New(t, linkedTo(broker.URL())+folderRule)
	push := func(policy, timeout string) rig.Result {
		return rig.Andon(t, "policy", "push", rig.WriteFile(t, s.Folder, "policy.json", policy), "--broker", broker.URL(), "--station", "s", "--timeout", timeout)
	}
	unheard := push(crackPolicy(2, strictThresholds), "2s")
	assert.Equal(t, 1, unheard.Status)
	assert.Contains(t, unheard.Stderr, "no station of that name")
	assert.Equal(t, 2, push(crackPolicy(3, `"reveiw_at": 0.1`), "1m").Status)

	s.Start().AwaitStatus("the retained policy", func(status wire.Status) bool { return status.PolicyVersion == 2 })
	assert.Contains(t, push(crackPolicy(4, strictThresholds), "1m").Stdout, "Version 4 is in force")
	assert.Zero(t, s.Andon("policy", "push", s.Path("policy.json"), "--timeout", "1m").Status, "the same bytes again")
	older := push(crackPolicy(3, strictThresholds), "1m")
	assert.Equal(t, 1, older.Status)
	assert.Contains(t, older.Stderr, "older than version 4")
	retained := awaitLine(t, broker.Subscribe("andon/v1/s/policy"), "the retained policy", func(decide.Policy) bool { return true })
	assert.EqualValues(t, 4, retained.Version, "a refused policy must not stay on the broker")

	s.Configure(linkedTo(broker.URL()) + strings.Replace(folderRule, "id: crack", "id: renamed", 1))
	s.Reload()
	assert.Contains(t, strings.Join(s.Status().Problems, ""), `a rule "crack", which the config lacks`)
	assert.EqualValues(t, 4, site.Ask[decide.Policy](s, "policy", "show")[0].Version)
}

func TestMutualTLSWithAPassword(t *testing.T) {
	t.Parallel()
	const password = "p@ss#/?%41:@"
	s := site.New(t, "")
	rig.WriteCertificates(t, s.Folder)
	rig.WriteCertificates(t, s.Path("other"))
	require.NoError(t, exec.Command(rig.Tool(t, "mosquitto_passwd"), "-b", "-c", s.Path("passwords"), "press", password).Run())
	broker := rig.StartMosquitto(t, "cafile "+s.Path("ca.crt"), "certfile "+s.Path("server.crt"), "keyfile "+s.Path("server.key"),
		"require_certificate true", "allow_anonymous false", "password_file "+s.Path("passwords"))
	url := "mqtts://" + broker.Address()
	configure := func(settings string) {
		s.Configure("mqtt: {url: " + url + ", username: press, " + settings + "}" + folderRule)
	}
	s.Drop("a.png", 0.5)

	for cause, settings := range map[string]string{
		"set ca to the certificate": `ca: other/ca.crt, cert: client.crt, key: client.key, password: "` + password + `"`,
		"broker: ":                  `ca: ca.crt, password: "` + password + `"`,
		"refused the sign-in":       `ca: ca.crt, cert: client.crt, key: client.key, password: "wrong` + password + `"`,
	} {
		configure(settings)
		check := s.Andon("check")
		assert.Equal(t, 1, check.Status, cause)
		assert.Contains(t, check.Stdout, cause)
		assert.NotContains(t, check.Stdout+check.Stderr, password)
	}

	configure("ca: ca.crt, cert: client.crt, key: client.key, password: {env: BROKER_PASSWORD}")
	s.Env = []string{"BROKER_PASSWORD=" + password}
	c := centre.Start(t, mqtt.Broker{URL: url, Username: "press", Password: password, CA: s.Path("ca.crt"), Cert: s.Path("client.crt"), Key: s.Path("client.key")})
	c.AwaitPicture(s.Start().Inspect("b.png", 0.5).ID)
	_, metrics := s.Request("GET", "/metrics", "")
	status, err := json.Marshal(site.Ask[wire.Status](s, "status"))
	require.NoError(t, err)
	assert.NotContains(t, s.Stderr()+s.Stdout()+metrics+string(status), password)
}
