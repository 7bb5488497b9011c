package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // industrial PCs and containers often lack the zone files

	"andon/capture"
	"andon/decide"
	"andon/internal/core"
	"andon/internal/loopback"
)

func (c *checker) station() {
	s := section{checker: c}
	s.id("station", c.Station)
	s.require(c.Data != "", "data", "data is empty; name a folder, or leave the key out")
	c.Data, c.API.Cert, c.API.Key = c.absolute(c.Data), c.absolute(c.API.Cert), c.absolute(c.API.Key)

	s.secret("api.token", &c.API.Token)
	const shortestToken = 16
	token := c.API.Token.Reveal()
	s.require(token == "" || len(token) >= shortestToken, "api.token", "api.token must have at least %d characters", shortestToken)
	s.require((c.API.Cert == "") == (c.API.Key == ""), "api", "HTTPS needs both api.cert and api.key")
	if c.Listen != Off {
		host, _, err := net.SplitHostPort(c.Listen)
		if s.require(err == nil, "listen", "listen must be an address and a port, such as 127.0.0.1:8470, or %s", Off) {
			s.require(loopback.Is(host) || c.API.Token.Given(), "listen", "listen %s opens the API to the network, which needs api.token", c.Listen)
		}
	}

	s.require(c.Storage.Outbox >= 100_000, "storage.outbox", "storage.outbox must be at least 100kB")
	s.require(c.Storage.Recent >= 1_000_000, "storage.recent", "storage.recent must be at least 1MB")
	s.require(c.Sampling.RejectsPerHour >= 0 && c.Sampling.CollectPerDay >= 0, "sampling", "the caps under sampling cannot be negative")

	if s.secret("webhook", &c.Webhook); c.Webhook.Reveal() != "" {
		address, err := url.Parse(c.Webhook.Reveal())
		s.require(err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https"), "webhook", "webhook must be an http:// or https:// address")
	}
}

func (c *checker) broker() {
	m := c.MQTT
	if m == nil {
		return
	}
	s := section{c, "mqtt.", "mqtt: "}
	s.secret("username", &m.Username)
	s.secret("password", &m.Password)
	m.CA, m.Cert, m.Key = c.absolute(m.CA), c.absolute(m.Cert), c.absolute(m.Key)
	m.Acks, m.AckTimeout, m.MaxMessage = cmp.Or(m.Acks, FromCentre), cmp.Or(m.AckTimeout, defaultAckTimeout), cmp.Or(m.MaxMessage, defaultMaxMessage)
	s.report("url", m.Broker().Validate())
	s.require(m.Username.Given() || !m.Password.Given(), "password", "a password needs a username")
	s.require(m.Acks == FromCentre || m.Acks == FromBroker, "acks", "acks must be %s or %s", FromCentre, FromBroker)
	s.require(m.AckTimeout >= Duration(100*time.Millisecond), "ack_timeout", "ack_timeout must be at least 100ms")
	s.require(m.MaxMessage >= 32_000 && m.MaxMessage <= 4_000_000, "max_message", "max_message must be from 32kB to 4MB")
	s.require(m.Bandwidth == 0 || m.Bandwidth >= 1000, "bandwidth", "bandwidth is in bytes a second, and must be at least 1kB, or 0 for no cap")
}

func (c *checker) shifts() {
	if c.Shifts.Timezone == "" && len(c.Shifts.Timetable) == 0 {
		return
	}
	s := section{c, "shifts.", "shifts: "}
	zone, err := time.LoadLocation(c.Shifts.Timezone)
	if !s.require(err == nil && c.Shifts.Timezone != "", "timezone", "timezone must be a name such as Europe/Berlin or America/Chicago") {
		return
	}
	var shifts []decide.Shift
	for i, written := range c.Shifts.Timetable {
		key := fmt.Sprintf("timetable[%d]", i)
		if !s.require(written.Name != "" && written.From != nil && written.To != nil, key, "each shift needs name, from and to") {
			continue
		}
		s.report(key, core.Context{core.Shift: written.Name}.Validate())
		shift := decide.Shift{Name: written.Name, From: time.Duration(*written.From), To: time.Duration(*written.To)}
		for _, day := range written.Days {
			shift.Days = append(shift.Days, time.Weekday(day))
		}
		shifts = append(shifts, shift)
	}
	c.Timetable, err = decide.NewTimetable(zone, shifts)
	s.report("timetable", err)
}

// maxCameras and maxRules keep a status inside one MQTT message.
const (
	maxCameras = 64
	maxRules   = 128
)

func (c *checker) cameras() {
	top := section{checker: c}
	top.require(len(c.Cameras) > 0 && len(c.Cameras) <= maxCameras, "cameras", "cameras must list from 1 to %d cameras", maxCameras)
	seen := map[string]bool{}
	for i := range c.Cameras {
		camera := &c.Cameras[i]
		s := section{c, fmt.Sprintf("cameras[%d].", i), fmt.Sprintf("camera %.80q: ", camera.ID)}
		s.id("id", camera.ID)
		s.require(!seen[camera.ID], "id", "another camera has this id")
		seen[camera.ID] = true
		camera.Name = cmp.Or(camera.Name, camera.ID)
		s.require(len(camera.Name) <= 200, "name", "name must be at most 200 bytes")
		s.require(!slices.ContainsFunc(camera.Masks, func(mask Zone) bool { return len(mask) == 0 }), "masks", "one of the masks is empty")
		s.secret("username", &camera.Username)
		s.secret("password", &camera.Password)
		s.secret("source", &camera.Source)
		s.require(camera.Source.Given(), "source", "source is missing; give an RTSP or HTTP address, a device, a video file, a folder, or api")
		if camera.Source.value != "" {
			c.source(s, camera)
		}
	}
}

func (c *checker) source(s section, camera *Camera) {
	source := &camera.Source.value
	if *source != string(capture.Posted) && !strings.Contains(*source, "://") {
		*source = c.absolute(*source)
	}
	kind, err := capture.KindOf(*source)
	if s.report("source", err); err != nil {
		return
	}
	camera.Kind = kind
	s.require(kind == capture.Folder || camera.Pattern == nil, "pattern", "pattern reads file names, so it needs a folder as the source")
	s.require(kind == capture.Folder || !camera.DeleteAfter, "delete_after", "delete_after needs a folder as the source")
	// Otherwise the station would find the pictures that it saves there, or delete them.
	inside, err := filepath.Rel(*source, c.Data)
	s.require(kind != capture.Folder || err != nil || !filepath.IsLocal(inside), "source", "the data folder lies inside this source; move one of them")
}
