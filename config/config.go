// Package config reads a station's YAML file: its types, defaults and checks.
// reference.yaml describes every key.
package config

import (
	"time"

	"andon/agent/wire"
	"andon/capture"
	"andon/decide"
	"andon/infer"
	"andon/internal/core"
	"andon/internal/mqtt"
	"andon/internal/strictyaml"
)

// Config is a checked file, with its defaults filled in and its paths made absolute.
type Config struct {
	Station  string   `yaml:"station"`
	Data     string   `yaml:"data"`
	Listen   string   `yaml:"listen"`
	API      API      `yaml:"api"`
	MQTT     *MQTT    `yaml:"mqtt"`
	PLC      *PLC     `yaml:"plc"`
	Storage  Storage  `yaml:"storage"`
	Sampling Sampling `yaml:"sampling"`
	Doctor   Doctor   `yaml:"doctor"`
	Shifts   Shifts   `yaml:"shifts"`
	Webhook  Secret   `yaml:"webhook"`
	Cameras  []Camera `yaml:"cameras"`
	Rules    []Rule   `yaml:"rules"`

	Path      string           `yaml:"-"`
	Timetable decide.Timetable `yaml:"-"`
	file      *strictyaml.File
}

// Off as Listen means no listener. The commands still work, over a socket in the data folder.
const Off = "off"

// API guards the listener.
type API struct {
	Token Secret `yaml:"token"`
	Cert  string `yaml:"cert"`
	Key   string `yaml:"key"`
}

// MQTT is the way to the centre.
type MQTT struct {
	URL        string   `yaml:"url"`
	Insecure   bool     `yaml:"insecure"`
	Username   Secret   `yaml:"username"`
	Password   Secret   `yaml:"password"`
	CA         string   `yaml:"ca"`
	Cert       string   `yaml:"cert"`
	Key        string   `yaml:"key"`
	ClientID   string   `yaml:"client_id"`
	Acks       AcksFrom `yaml:"acks"`
	AckTimeout Duration `yaml:"ack_timeout"`
	MaxMessage Size     `yaml:"max_message"`
	Bandwidth  Size     `yaml:"bandwidth"` // a second
}

// AcksFrom says on whose word a record leaves the outbox.
type AcksFrom string

// The choices.
const (
	FromCentre AcksFrom = "centre"
	FromBroker AcksFrom = "broker"
)

// Broker is the part that a connection needs.
func (m MQTT) Broker() mqtt.Broker {
	return mqtt.Broker{URL: m.URL, Username: m.Username.Reveal(), Password: m.Password.Reveal(), CA: m.CA, Cert: m.Cert, Key: m.Key, Insecure: m.Insecure}
}

// Storage holds the quotas.
type Storage struct {
	Outbox Size `yaml:"outbox"`
	Recent Size `yaml:"recent"`
}

// Sampling caps the frames that are sent beside reviews and audits, for each rule.
type Sampling struct {
	RejectsPerHour int `yaml:"rejects_per_hour"`
	CollectPerDay  int `yaml:"collect_per_day"`
}

// Doctor sets what the diagnosis cannot learn.
type Doctor struct {
	StaleAfter Duration `yaml:"stale_after"`
}

// Shifts is the timetable as it is written.
type Shifts struct {
	Timezone  string  `yaml:"timezone"`
	Timetable []Shift `yaml:"timetable"`
}

// Shift is one row of it.
type Shift struct {
	Name string     `yaml:"name"`
	From *TimeOfDay `yaml:"from"`
	To   *TimeOfDay `yaml:"to"`
	Days []Weekday  `yaml:"days"`
}

// Camera is one source of frames.
type Camera struct {
	ID          string   `yaml:"id"`
	Name        string   `yaml:"name"`
	Source      Secret   `yaml:"source"` // a URL can hold a password
	Username    Secret   `yaml:"username"`
	Password    Secret   `yaml:"password"`
	Masks       []Zone   `yaml:"masks"`
	Pattern     *Pattern `yaml:"pattern"`
	DeleteAfter bool     `yaml:"delete_after"`

	Kind capture.Kind `yaml:"-"` // empty if the source is a secret that was not read
}

// Rule is a camera, a zone, a model, a trigger and thresholds.
type Rule struct {
	ID       string        `yaml:"id"`
	Camera   string        `yaml:"camera"`
	Model    string        `yaml:"model"`
	Runtime  infer.Runtime `yaml:"runtime"`
	Threads  int           `yaml:"threads"`
	Trigger  core.Trigger  `yaml:"trigger"`
	Every    Duration      `yaml:"every"`
	WorstOf  int           `yaml:"worst_of"`
	Deadline Duration      `yaml:"deadline"`
	Zone     Zone          `yaml:"zone"`

	ReviewAt  *float64 `yaml:"review_at"`
	RejectAt  *float64 `yaml:"reject_at"`
	When      []When   `yaml:"when"`
	AuditRate *float64 `yaml:"audit_rate"`
	Bounds    Bounds   `yaml:"bounds"`

	Classes      []string       `yaml:"classes"`
	Expect       []Expect       `yaml:"expect"`
	SKUs         map[string]SKU `yaml:"skus"`
	Alert        *Alert         `yaml:"alert"`
	RejectLimits RejectLimits   `yaml:"reject_limits"`

	Lines []decide.Line `yaml:"-"` // every pair of thresholds above
}

// Bounds limit a pushed policy.
type Bounds struct {
	ReviewAt  *Range `yaml:"review_at"`
	RejectAt  *Range `yaml:"reject_at"`
	AuditRate *Range `yaml:"audit_rate"`
}

// Expect makes an absence a defect.
type Expect struct {
	Class   string `yaml:"class"`
	AtLeast int    `yaml:"at_least"`
	With    string `yaml:"with"`
}

// SKU is what a changeover switches. What it leaves out is the rule's own.
type SKU struct {
	Model    string   `yaml:"model"`
	Zone     Zone     `yaml:"zone"`
	ReviewAt *float64 `yaml:"review_at"`
	RejectAt *float64 `yaml:"reject_at"`
}

// Alert words and paces a rule's alerts.
type Alert struct {
	Text     Sentence      `yaml:"text"`
	Severity wire.Severity `yaml:"severity"`
	Hold     Duration      `yaml:"hold"`
	Clear    Duration      `yaml:"clear"`
	Cooldown Duration      `yaml:"cooldown"`
}

// RejectLimits raise an alert when rejects are too many.
type RejectLimits struct {
	Run  int     `yaml:"run"`
	Rate float64 `yaml:"rate"`
	Over int     `yaml:"over"`
}

func defaults() Config {
	return Config{
		Data:     "data",
		Listen:   "127.0.0.1:8470",
		Storage:  Storage{Outbox: 1_000_000_000, Recent: 2_000_000_000},
		Sampling: Sampling{RejectsPerHour: 60, CollectPerDay: 500},
		Doctor:   Doctor{StaleAfter: Duration(31 * 24 * time.Hour)},
	}
}

// The defaults of keys in lists and in optional sections.
const (
	defaultAuditRate   = 0.01
	defaultDeadline    = Duration(2 * time.Second)
	defaultRejectsOver = 100
	defaultAckTimeout  = Duration(5 * time.Second)
	defaultMaxMessage  = 128_000
)
