package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"andon/agent/wire"
	"andon/capture"
	"andon/config"
	"andon/decide/drift"
	"andon/internal/pagekit"
)

// State grades a check.
type State string

// The states. Only a problem makes the command fail.
const (
	OK      State = "ok"
	Warning State = "warning"
	Problem State = "problem"
)

// Check is one line of a station's health.
type Check struct {
	Subject string `json:"subject"` // station, camera, baseline, clock, disk, backlog, link or policy
	State   State  `json:"state"`
	Text    string `json:"text"`
}

func check(subject string, state State, format string, args ...any) Check {
	return Check{subject, state, fmt.Sprintf(format, args...)}
}

func health(cfg *config.Config, status wire.Status, trends []wire.Trend, now time.Time) []Check {
	checks := []Check{check("station", OK, "%s is running", cfg.Station)}
	if !status.Online {
		checks[0] = check("station", Warning, "%s is stopped, so findings about its pictures are as it left them", cfg.Station)
	}
	for _, camera := range cfg.Cameras {
		checks = append(checks, cameraHealth(status.Cameras[camera.ID], status.Online))
	}
	for _, trend := range trends {
		checks = append(checks, baselineHealth(trend))
	}
	checks = append(checks, clockHealth(trends, now), diskHealth(cfg.Data, status), backlogHealth(status), linkHealth(cfg, status), policyHealth(status))
	// The status words its problems itself. Those that a check above has covered are not repeated.
	for _, problem := range status.Problems {
		if !strings.HasPrefix(problem, "camera ") && (status.Link == nil || !slices.Contains(status.Link.Problems, problem)) {
			checks = append(checks, Check{"station", Problem, problem})
		}
	}
	return checks
}

func cameraHealth(c wire.CameraStatus, running bool) Check {
	switch capture.State(c.State) {
	case capture.Down:
		return check("camera", Problem, "%s is down: %s", c.Name, c.LastError)
	case capture.Connecting:
		return check("camera", Problem, "%s has not delivered a frame yet", c.Name)
	case capture.Running, capture.Ended:
		if c.Missed > 0 {
			return check("camera", Warning, "%s is %s, but %s could not be inspected in time", c.Name, c.State, pagekit.Plural(int64(c.Missed), "part"))
		}
		return check("camera", OK, "%s is %s, with %s so far", c.Name, c.State, pagekit.Plural(int64(c.Frames), "frame"))
	}
	if running {
		return check("camera", Warning, "%s is not open", c.Name)
	}
	return check("camera", Warning, "%s is not known while the station is stopped; `andon check` tries it", c.Name)
}

func baselineHealth(t wire.Trend) Check {
	var last wire.BaselineStatus
	if len(t.Baselines) > 0 {
		last = t.Baselines[0]
	}
	if last.Pictures < drift.LeastToJudge {
		return check("baseline", Warning, "%s (%s) has none yet, so drift is not judged; it takes %d pictures", t.CameraName, t.Rule, drift.LeastToJudge)
	}
	return check("baseline", OK, "%s (%s): %d pictures from %s, taken by %s; %d in all",
		t.CameraName, t.Rule, last.Pictures, pagekit.When(last.Since), cmp.Or(last.By, "the station"), len(t.Baselines))
}

func clockHealth(trends []wire.Trend, now time.Time) Check {
	for _, t := range trends {
		if n := len(t.Minutes); n > 0 && t.Minutes[n-1].Time.After(now.Add(time.Minute)) {
			return check("clock", Problem, "it says %s, but there are inspections from %s; set it, and check its battery", pagekit.When(now), pagekit.When(t.Minutes[n-1].Time))
		}
	}
	if state, err := unix.Adjtimex(&unix.Timex{}); err != nil || state == unix.TIME_ERROR {
		return check("clock", Warning, "it says %s, and is not known to follow a time server; shifts and records go by it", pagekit.When(now))
	}
	return check("clock", OK, "it says %s, and follows a time server", pagekit.When(now))
}

func diskHealth(folder string, status wire.Status) Check {
	var disk unix.Statfs_t
	if err := unix.Statfs(folder, &disk); err != nil {
		return check("disk", Problem, "the data folder cannot be measured: %v", err)
	}
	const nearlyFull = 100_000_000
	free := int64(disk.Bavail) * disk.Bsize
	switch needed := status.Outbox.Quota - status.Outbox.Bytes + status.Recent.Quota - status.Recent.Bytes; {
	case free < min(nearlyFull, needed):
		return check("disk", Problem, "only %s is free; free some space", pagekit.Bytes(free))
	case free < needed:
		return check("disk", Warning, "%s is free, and the quotas under `storage` allow %s more", pagekit.Bytes(free), pagekit.Bytes(needed))
	}
	return check("disk", OK, "%s is free", pagekit.Bytes(free))
}

func backlogHealth(status wire.Status) Check {
	o := status.Outbox
	c := check("backlog", OK, "%s, %s of %s", pagekit.Plural(int64(o.Records), "record"), pagekit.Bytes(o.Bytes), pagekit.Bytes(o.Quota))
	if o.Lost > 0 {
		c.State, c.Text = Warning, fmt.Sprintf("%s; %d were dropped since the data folder was made", c.Text, o.Lost)
	}
	if o.Bytes > o.Quota/10*8 {
		c.State, c.Text = Warning, c.Text+"; at the quota, the least valuable are dropped"
	}
	return c
}

func linkHealth(cfg *config.Config, status wire.Status) Check {
	switch link := status.Link; {
	case cfg.MQTT == nil:
		return check("link", OK, "the config names no broker")
	case link == nil:
		return check("link", Warning, "not known while the station is stopped; `andon check` tries the broker")
	case len(link.Problems) > 0:
		return check("link", Problem, "%s", strings.Join(link.Problems, "; "))
	case !link.Connected:
		return check("link", Problem, "not connected to %s", link.Broker)
	default:
		return check("link", OK, "connected to %s since %s", link.Broker, pagekit.When(link.Since))
	}
}

func policyHealth(status wire.Status) Check {
	switch {
	case status.Refused != nil:
		return check("policy", Problem, "version %d was refused: %s", status.Refused.Version, status.Refused.Reason)
	case status.PolicyVersion == 0:
		return check("policy", OK, "none was pushed, so the config's thresholds apply")
	}
	return check("policy", OK, "version %d, since %s", status.PolicyVersion, pagekit.When(status.PolicySince))
}
